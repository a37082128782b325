"""Behaviour cloning: training a network to play as an agent does, or as recorded games did."""
