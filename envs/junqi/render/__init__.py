"""What one side knows, as data, text and a picture."""
