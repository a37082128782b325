"""Junqi in words: actions, events and positions."""
