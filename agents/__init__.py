"""Agents: scripted baselines, trained networks and users' own classes, loaded by name."""

from hiddenranks.agents.loading import load, names
from hiddenranks.envs.adapters.lineup import Agent

__all__ = ["Agent", "load", "names"]
