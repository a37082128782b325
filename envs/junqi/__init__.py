"""Junqi's rules, state, observations and text. All private: use `junqi_v0`."""
