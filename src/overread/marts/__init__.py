"""A published run's tables, and the types that declare how its results are shown."""
