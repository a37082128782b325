"""Best responses and `nash_conv`, by going through every game that a small preset allows."""
