"""The environment and the policy for users' own Stable-Baselines3 code."""
