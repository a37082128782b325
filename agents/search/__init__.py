"""The `search` agent: successive halving over determinised games."""
