"""Paired differences between models, decodings and runs, and tables for papers."""
