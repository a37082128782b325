"""Republic's observations, and the referee's array."""
