"""Everything that reads a published run. It names no benchmark."""
