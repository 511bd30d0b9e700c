"""Draw chest X-rays, and make claims about them."""
