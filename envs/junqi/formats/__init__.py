"""Set-ups and positions, as users write them."""
