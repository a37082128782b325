"""What one seat of Republic knows, as data, a table and a picture."""
