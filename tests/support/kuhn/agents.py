from pathlib import Path

from hiddenranks.agents.offer import GameAgents, Script
from hiddenranks.envs.jit import bits
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.structs import Bool, Int8, Record
from kuhn.state import BET, PASS


class Style(Record):
    random: Bool
    lowest: Int8  # the lowest card with which it bets or calls


@kernel
def choose(style, public, me, legal, key):
    if style.random:
        return bits.any_member(legal, key)
    return BET if me.card >= style.lowest else PASS


STYLES = {"random": {"random": True}, "greedy": {"lowest": 0}, "timid": {"lowest": 2}}
KUHN_AGENTS = GameAgents(
    Script(Style, STYLES, choose), recipe=Path(__file__).parent / "recipe.toml"
)
