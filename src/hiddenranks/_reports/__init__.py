"""Results as HTML, CSV and text. It knows nothing of the games."""
