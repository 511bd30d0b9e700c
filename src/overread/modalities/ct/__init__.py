"""Draw CT scans that have no PET, and make claims about them."""
