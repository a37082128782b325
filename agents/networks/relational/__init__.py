"""`relational`: the reference network for Junqi's planes."""
