"""Paired differences between models, decodings and runs, and the regression gate."""
