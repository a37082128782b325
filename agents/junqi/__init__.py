"""Junqi's own agents: its scripts, what its searches need, and its shipped weights."""
