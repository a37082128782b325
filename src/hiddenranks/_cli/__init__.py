"""The command line. Each command imports its work late, so that `--help` is quick."""
