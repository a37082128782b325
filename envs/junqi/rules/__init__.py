"""J4 to J18 as kernels. Only these see both sides' records."""
