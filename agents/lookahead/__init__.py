"""Search that improves a network."""
