"""An example of extending Overread from another package."""
