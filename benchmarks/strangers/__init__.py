"""Rivals that no training or tuning has met. They share no code with the built-in scripts."""

from benchmarks.strangers.junqi import RAIDERS
from benchmarks.strangers.republic import Careful

__all__ = ["RAIDERS", "Careful"]
