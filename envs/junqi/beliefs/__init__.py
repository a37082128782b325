"""What one side can deduce about the enemy's pieces, and whole games drawn from that."""
