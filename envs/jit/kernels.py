"""The kernels that a game supplies. Each protocol is met by a module of `@kernel` functions."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from gymnasium import spaces

from hiddenranks._common.arrays import Array

BRANCHES = 8


class RuleKernels(Protocol):
    def start(self, state: Any, key: int) -> None:
        """Deal a new game under `state.rules`."""

    def play(self, state: Any, action: int) -> None:
        """Apply a legal action, and leave `actor` and `legal` ready for the next."""

    def branch(self, state: Any, action: int) -> int:
        """A guess, below BRANCHES, at which way `play` will go. It affects only the speed."""

    def forfeit(self, state: Any) -> None:
        """End the game as the actor's loss."""

    def lead(self, public: Any, me: Any) -> int:
        """How far a seat is ahead on material, for reward shaping."""

    def information_hash(self, public: Any, me: Any) -> int:
        """A hash of a seat's information state, on which its agent's draws depend."""

    def length(self, public: Any) -> int:
        """The turns played."""


class Described(Protocol):
    def boxes(self, num_actions: int) -> dict[str, spaces.Box]:
        """The spaces of this observation, less its mask. It is plain Python."""


class PlaneKernels(Described, Protocol):
    def write(self, public: Any, me: Any, out: Array) -> None:
        """Fill all of the flattened observation."""

    def prefetch(self, public: Any, me: Any) -> None:
        """Start to fetch what `write` will read, beyond the head of the state."""


class FeatureKernels(Described, Protocol):
    def write(self, public: Any, me: Any, actions: Array, rows: Array, summary: Array) -> None:
        """Fill a zeroed row for each of `actions`, and the zeroed summary."""


class ResampleKernels(Protocol):
    def resample(self, out: Any, public: Any, me: Any, acting: bool, key: int) -> None:
        """Determinise: build in `out` a game that this seat could not tell from the real one."""


class Kernels(NamedTuple):
    rules: RuleKernels
    # By name. `planes` is the raw one, and every other has a row for each legal action.
    observations: Mapping[str, PlaneKernels | FeatureKernels]
    resampler: ResampleKernels
