"""The games as text, for training language models."""

from hiddenranks.agents.coach import Coach, MoveValues
from hiddenranks.agents.text.prompts import Prompter
from hiddenranks.text.all_seats import TextAECEnv
from hiddenranks.text.data_sets import write_positions
from hiddenranks.text.positions import Grade, grade
from hiddenranks.text.single_seat import TextEnv

__all__ = [
    "Coach",
    "Grade",
    "MoveValues",
    "Prompter",
    "TextAECEnv",
    "TextEnv",
    "grade",
    "write_positions",
]
