"""The scripted baselines."""
