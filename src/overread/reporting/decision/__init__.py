"""The tables that a decision needs, for the viewer and the card. Each takes rows of one mart."""
