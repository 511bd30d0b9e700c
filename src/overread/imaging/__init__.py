"""Handle pixels and geometry. Every position is in patient coordinates: LPS, in millimetres."""
