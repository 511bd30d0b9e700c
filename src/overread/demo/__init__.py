"""Phantoms with known contents, written in the layouts of real collections."""
