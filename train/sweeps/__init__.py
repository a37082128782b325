"""A recipe, or a field of agents, repeated over a grid of settings and seeds."""
