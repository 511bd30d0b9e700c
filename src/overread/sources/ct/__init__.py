"""Read CT scans that have no PET."""
