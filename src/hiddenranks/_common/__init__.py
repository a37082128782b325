"""What every other package may use: errors, files, settings and output folders."""
