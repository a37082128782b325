"""How agents play, from their records."""
