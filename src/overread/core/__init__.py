"""Provide the types and small tools that every other part uses. None reads a scan or a model."""
