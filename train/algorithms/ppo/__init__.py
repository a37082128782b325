"""Proximal policy optimisation (Schulman and others, 2017).

The `learner` is the public class, with the rollout, the update and the loss. Its `trainer` gives it
a league and workers. A `collector` plays its rollouts and cuts each into a `batch` at a time:
`packed` through kernels for the scorer, and `network` through torch for any other.
"""
