"""The types and small tools that every other part uses. Nothing here reads a scan or a model."""
