"""PET, with or without its CT."""
