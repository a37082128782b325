"""A model that was saved with SB3 under 0.2.0 names its policy class by this module's path."""

from hiddenranks.train.sb3.policy import ScoringPolicy

__all__ = ["ScoringPolicy"]
