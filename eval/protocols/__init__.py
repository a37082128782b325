"""Benchmarks: agents scored in the scenarios of a frozen protocol, or of a user's population."""
