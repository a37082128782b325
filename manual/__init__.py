"""What builds the manual: its generated passages, and the site."""
