"""Running jobs in this process, in local processes or on Ray. It knows nothing of the games."""
