"""The ways in which a network learns: PPO, imitation and beliefs."""
