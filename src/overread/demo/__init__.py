"""Draw phantoms with known contents, and write them in the layouts of real collections."""
