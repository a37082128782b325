"""Recipes: their settings, and reading them from files and changes."""
