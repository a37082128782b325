"""How rollouts are played and stored: through kernels for the scorer, or torch for any network."""
