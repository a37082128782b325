"""Every way that a small game can go."""
