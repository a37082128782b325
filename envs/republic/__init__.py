"""Republic's rules, state, observations and text. All private: use `republic_v0`."""
