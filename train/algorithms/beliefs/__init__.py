"""Learning to predict an agent's hidden cards or pieces, from its games against itself."""
