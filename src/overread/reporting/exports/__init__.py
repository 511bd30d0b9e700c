"""What leaves the store for other people and tools, and what comes back."""
