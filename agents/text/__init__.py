"""Agents that read and write text: their prompts, their replies, and `TextAgent`."""
