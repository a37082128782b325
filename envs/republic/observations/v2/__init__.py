"""What `features_v2` adds to `features_v1`: the pyramid, the finish and the voting record."""
