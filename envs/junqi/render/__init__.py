"""What one side knows, as data, a table and a picture."""
