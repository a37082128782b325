"""Agents: scripted baselines, trained networks and users' own classes, loaded by name."""

from hiddenranks.agents.loading import Lookahead, load
from hiddenranks.agents.registry import names
from hiddenranks.agents.saving import save
from hiddenranks.agents.search.beliefs import Beliefs
from hiddenranks.agents.text.agent import TextAgent
from hiddenranks.envs.adapters.protocol import Agent, Traits

__all__ = ["Agent", "Beliefs", "Lookahead", "TextAgent", "Traits", "load", "names", "save"]
