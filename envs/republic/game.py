"""Republic behind the common game interface."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, brief, whole
from hiddenranks._common.settings import as_count
from hiddenranks.envs.game import Game, Start, copies_of
from hiddenranks.envs.jit.kernels import Kernels
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.parts.base import View
from hiddenranks.envs.republic import beliefs
from hiddenranks.envs.republic import rules as rule_kernels
from hiddenranks.envs.republic.cards import CARDS, DECKS, USUAL_PAY, cards_in
from hiddenranks.envs.republic.observations import features, planes, secrets
from hiddenranks.envs.republic.observations.v1 import features as features_v1
from hiddenranks.envs.republic.observations.v2 import features as features_v2
from hiddenranks.envs.republic.options import Options
from hiddenranks.envs.republic.render import table
from hiddenranks.envs.republic.render import view as views
from hiddenranks.envs.republic.state import ACTIONS, ENDINGS, OPPOSE, PHASES, SUPPORT, VOTING, State
from hiddenranks.envs.republic.text import describing, events, notation
from hiddenranks.envs.republic.text.narrator import RepublicNarrator

_MAJORITY_SLACK = {"table": 0, "voters": 1, "with_proposer": 2}


class Republic(Game):
    name = "republic"
    endings = ENDINGS
    state = State
    start_options = ("deck",)
    turn_name = "turns"
    typical_decisions = 64
    phase_names = PHASES
    small_presets = ("tiny",)
    kernels = Kernels(
        rules=rule_kernels,
        observations={
            "planes": planes,
            "features": features,
            "features_v1": features_v1,
            "features_v2": features_v2,
        },
        resampler=beliefs,
    )
    view = staticmethod(views.view)
    referee_view = staticmethod(views.referee_view)
    describe = staticmethod(describing.describe)
    opening_keys = events.OPENING_KEYS
    rule_keys = ("pay",)
    events = staticmethod(events.events)
    action_name = staticmethod(notation.action_name)
    parse = staticmethod(notation.parse)
    event_columns = table.COLUMNS
    event_rows = staticmethod(table.rows)
    why_illegal = staticmethod(describing.why_illegal)
    options: Options

    def parse_options(self, rules: Mapping[str, Any]) -> Options:
        return Options.parse(rules)

    def sizes(self) -> tuple[int, int]:
        return self.options.num_players, ACTIONS

    def notation_help(self) -> str:
        return notation.help_for(self.options)

    def narrator(self, language: str) -> RepublicNarrator:
        return RepublicNarrator(language, self, self.options)

    def phases(self, states: Array) -> Array:
        return states["public"]["phase"]

    def picture(self, view: View) -> Array:
        from hiddenranks.envs.republic.render.picture import draw

        return draw(view).pixels()

    def rule_values(self) -> dict[str, int | list[int]]:
        values = self.options.model_dump(exclude={"preset"})
        values["left_out"] = CARDS - values.pop("cards")
        values["majority_slack"] = _MAJORITY_SLACK[values.pop("majority")]
        values["usual_pay"] = tuple(self.options.pay) == USUAL_PAY
        values["free_row"] = 0 in self.options.pay
        return values

    def boxes(self, observation: str) -> dict[str, spaces.Box]:
        if observation == "planes":
            return {"observation": planes.space_under(self.options)}
        return super().boxes(observation)

    def most_legal(self, observation: str) -> int:
        turns = self.options.cards - self.options.num_players * self.options.hand
        return max(turns + 2, features.PADDED_ROWS)

    def state_space(self) -> spaces.Box:
        parts = planes.space_under(self.options), secrets.Secret.planes_space()
        high = np.concatenate([part.high for part in parts])
        return spaces.Box(np.zeros_like(high), high, dtype=np.uint8)

    def referee_planes(
        self, states: Array, seats: Array, planes: Callable[[Array], Array]
    ) -> Array:
        return np.hstack([planes(seats), secrets.write(states, seats, self.num_seats)])

    def checked_start(self, option: str, value: object) -> Start:
        deck, kept = value.tolist() if isinstance(value, np.ndarray) else value, self._kept
        # Nearly every deck is right, and a record file may hold a million.
        if not (type(deck) is list and {*map(type, deck)} == {int} and sorted(deck) == kept):
            deck = self._checked_deck(deck)
        fixed = self.new_states(1)
        fixed["deck"][0] = [*sorted({*range(CARDS)}.difference(kept)), *deck]
        rule_kernels.start_from_deck(fixed)
        return copies_of(fixed)

    @functools.cached_property
    def _kept(self) -> list[int]:
        return cards_in(DECKS[CARDS - self.options.cards])

    def _checked_deck(self, deck: object) -> list[int]:
        kept = self._kept
        numbers = f"0 to {CARDS - 1}" if len(kept) == CARDS else str(kept)[1:-1]
        wanted = f"deck must list the card numbers {numbers}, each once"
        if not isinstance(deck, Sequence) or isinstance(deck, str | bytes):
            raise InputError(f"{wanted}, not {brief(deck)}")
        if len(deck) != len(kept):
            raise InputError(f"{wanted}: {len(kept)} cards, not {len(deck)}")
        cards = [
            whole(f"deck[{place}]", as_count(card), 0, CARDS - 1) for place, card in enumerate(deck)
        ]
        if missing := self.chance_outcomes(cards):
            repeated = sorted({card for card in cards if cards.count(card) > 1})
            repeats = f"repeats {repeated} and " if repeated else ""
            raise InputError(f"{wanted}: it {repeats}lacks {missing}")
        return cards

    def start_of(self, state: Any) -> dict[str, Any]:
        return {"deck": state["deck"][CARDS - self.options.cards :].tolist()}

    @property
    def small(self) -> bool:
        return self.options.cards < CARDS

    def chance_outcomes(self, drawn: Sequence[int]) -> list[int]:
        return [card for card in self._kept if card not in drawn]

    def reshuffle(self, states: Array) -> None:
        rule_kernels.reshuffle(states)

    def take_back_secret_decisions(self, states: Array) -> None:
        rule_kernels.take_back_ballots(states)

    def sure_choice(self, state: Any, outcomes_of: Callable[[int], Array]) -> int:
        """A ballot that cannot decide a motion may as well earn the bonus (R9)."""
        public = state["public"]
        if public["phase"] != VOTING:
            return NOBODY
        before = public["carried"][public["mover"]]
        with_support, without = (
            outcomes_of(ballot)["public"]["carried"][:, public["mover"]] > before
            for ballot in (SUPPORT, OPPOSE)
        )
        return SUPPORT if with_support.any() and (with_support == without).all() else NOBODY

    def start_after(self, drawn: Sequence[int]) -> dict[str, Any]:
        return {"deck": list(drawn)}

    def snapshot(self, state: Any) -> dict[str, Any]:
        public, seats = state.public, range(self.num_seats)
        return {
            "chips": public.chips[: self.num_seats].tolist(),
            "out": [not public.still_in >> seat & 1 for seat in seats],
            "hands": [cards_in(hand) for hand in state.seats["hand"][: self.num_seats]],
            "board": [cards_in(row) for row in public.rows],
            "deck": state.deck[public.drawn :].tolist(),
            "dismissed": cards_in(public.dismissed),
            "phase": PHASES[public.phase],
            "mover": int(public.mover),
            "new_card": None if public.new_card == NOBODY else int(public.new_card),
            "fine": int(public.fine),
            "ballots": [
                views.BALLOTS[ballot] for ballot in state.seats["ballot"][: self.num_seats]
            ],
        }
