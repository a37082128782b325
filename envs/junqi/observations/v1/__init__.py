"""What `features_v1` adds to the features: distances in moves, hunts, flags and set-ups."""
