"""One module for each `kind` of model. Each is imported only when a config names it."""
