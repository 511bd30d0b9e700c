"""A nightly second read for medical vision-language models."""

__version__ = "0.1.0"
