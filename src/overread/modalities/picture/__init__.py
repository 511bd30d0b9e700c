"""Draw any flat picture, such as a slice or a photograph in a published set of questions."""
