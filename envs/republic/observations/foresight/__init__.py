"""What each action would leave behind, worked out for all cards at once."""
