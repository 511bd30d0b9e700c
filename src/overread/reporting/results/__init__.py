"""The results that every run has, one module for each page. None works out an interval."""
