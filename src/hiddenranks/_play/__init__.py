"""People at the table: in a terminal or a browser, playing or looking back."""
