"""Proximal policy optimisation (Schulman and others, 2017).

The `learner` owns the loop and the loss. A `collector` plays its rollouts and cuts them into
`batches`: `packed` through kernels for the scorer, and `network` through torch for any other.
"""
