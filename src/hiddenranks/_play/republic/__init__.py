"""Republic at a person's table."""
