"""What `features_v1` adds to the features: prospects, likely replies and the standings."""
