"""Torch networks as agents: users' own, and those that ship. Only this folder imports torch."""
