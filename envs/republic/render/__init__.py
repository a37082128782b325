"""Republic for people: views, words, pictures, and what happened."""
