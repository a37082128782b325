"""Junqi at a person's table."""
