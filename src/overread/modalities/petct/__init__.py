"""Draw PET scans, with or without their CT, and make claims about them."""
