"""What `features_v2` adds to `features_v1`: raids on the flags, and the worth of a fight."""
