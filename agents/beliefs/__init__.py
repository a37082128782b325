"""Learned beliefs: what the hidden pieces and cards probably are."""
