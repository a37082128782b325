"""Republic in words: actions, events and positions."""
