"""Any game as a PettingZoo environment, a batch, or one seat among opponents."""
