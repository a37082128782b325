"""Our speed beside our peers', measured in one run. Use `make bench`."""
