"""The parts of a `Game` beyond its rules. Each has defaults, which a game may improve on."""
