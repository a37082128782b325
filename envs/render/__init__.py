"""Showing a view as text, as pixels or in a window."""
