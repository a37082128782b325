"""Machine-level operations for kernels, each behind a name."""
