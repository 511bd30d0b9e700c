"""Declared results as terminal text, the viewer's pages, the card, CSV, Markdown and LaTeX."""
