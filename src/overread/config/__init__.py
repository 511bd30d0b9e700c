"""Declare the tables of overread.toml. A source, back end, decoder or benchmark has its own."""
