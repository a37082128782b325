"""Whether a critic that sees hidden state, or filtering by advantage, helps the league.

Each variant trains the league recipe for the same CPU time with three seeds, and then plays
`heuristic`. Run it as `python -m benchmarks.ablations GAME`.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks.scorer import Choices, Scorer, SlotDistribution
from hiddenranks.envs.encoder import Observation
from hiddenranks.envs.jit.decorators import entry
from hiddenranks.envs.jit.intrinsics.integers import count
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.layout import ONE, put
from hiddenranks.envs.registry import GAMES
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic import outlook as ahead
from hiddenranks.envs.republic.cards import JOKERS, ROWS
from hiddenranks.eval import evaluate
from hiddenranks.train.recipe import Recipe
from hiddenranks.train.recipe_loading import load_recipe
from hiddenranks.train.rollout_env import RolloutEnv
from hiddenranks.train.torch_setup import torch_threads
from hiddenranks.train.trainer import Trainer

_PER_HAND = ROWS + 2
_SHORT = {"envs": 512, "batch_size": 1024, "entropy": 0.02}  # to suit runs of a minute
_EVALUATION_GAMES = {"republic": 20_000, "junqi": 600}


@entry
def _rival_hands(states: Array, out: Array) -> None:
    """What the next three players' hands could earn on the board as it stands."""
    outlook = scratch(ahead.OUTLOOK)
    for game in range(len(states)):
        state = states[game]
        public, seat = state.public, state.actor + 0
        ahead.read_board(public, outlook.board)
        for first in range(0, out.shape[1], _PER_HAND):
            seat = court.next_seat(public, seat)
            ahead.assess(outlook, public, state.seats[seat], state.seats[seat].hand)
            for row in range(ROWS):
                put(out[game], first + row, max(outlook.own_net[row] / ONE, -1.0))
            put(out[game], first + ROWS, outlook.own_best / ONE)
            put(out[game], first + ROWS + 1, count(state.seats[seat].hand & JOKERS) / 1)


def _secrets(env: RolloutEnv) -> Array:
    """In Republic the rivals' hands; in Junqi the summary of the enemy's own observation."""
    parts = []
    for seating, _ in env._parts:
        game, states = seating.game, seating.states
        if game.name == "republic":
            parts.append(np.zeros((len(states), 3 * _PER_HAND), np.int8))
            _rival_hands(states, parts[-1])
        else:
            everyone = np.arange(len(states))
            parts.append(seating.encoder.observe(states, everyone, 1 - seating.seats)["summary"])
    return np.concatenate(parts)


def _show_critic_secrets(trainer: Trainer) -> None:
    """Append the secrets to each summary, and cut them off again for all but a new critic."""
    parts: Any = trainer.env, trainer.model, trainer.network
    env, model, scorer = parts
    known, observe = env.widths[1], env._observe

    def with_secrets() -> Observation:
        seen: Observation = observe()
        return seen | {"summary": np.hstack([seen["summary"], _secrets(env)])}

    def forward(obs: Any, action_masks: None) -> Any:
        blind = obs | {"summary": obs["summary"][:, :known].contiguous()}
        slots, chosen = model.policy.sample(blind)
        return slots, critic.values(obs["summary"]), chosen

    def blinded(network: Scorer) -> Any:
        def distribution(choices: Choices) -> SlotDistribution:
            blind = choices._replace(summaries=choices.summaries[:, :known])
            return Scorer.distribution(network, blind)

        return distribution

    model._last_obs = seen = with_secrets()
    width = seen["summary"].shape[1]
    critic = Scorer(
        seen | {"observation": seen["rows"]}, None, [1], trainer.recipe.network.value_hidden
    )
    patched: Any = env, model.policy, scorer, model.reference, model.rollout_buffer
    patched[0]._observe, patched[1].forward, patched[2].values = (
        with_secrets,
        forward,
        critic.values,
    )
    patched[2].distribution, patched[3].distribution = blinded(scorer), blinded(model.reference)
    patched[4].obs_shape = {"summary": (width,)}
    model.policy.add_module("critic", critic)
    model.policy.optimizer.add_param_group({"params": list(critic.parameters())})


def _filter_by_advantage(trainer: Trainer) -> None:
    """The policy learns from the largest quarter of the advantages, in minibatches as large."""
    buffer: Any = trainer.model.rollout_buffer
    buffer.instructive = lambda advantages: advantages.abs().topk(len(advantages) // 4).indices
    trainer.model.batch_size *= 4


_VARIANTS: dict[str, Callable[[Trainer], None]] = {
    "neither": lambda trainer: None,
    "filtering": _filter_by_advantage,
    "hidden critic": _show_critic_secrets,
}


def _score(recipe: Recipe, variant: str, seconds: float) -> tuple[float, int]:
    trainer = Trainer(recipe)
    trainer.begin()
    _VARIANTS[variant](trainer)
    start = time.process_time()
    while (done := (time.process_time() - start) / seconds) < 1:
        trainer.iterate(done)
    games = _EVALUATION_GAMES[recipe.game]
    result = evaluate(recipe.game, trainer.league.current, "heuristic", games, seed=100)
    return result.score, trainer.steps


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ablations", description=__doc__)
    parser.add_argument("game", choices=GAMES)
    parser.add_argument("--seconds", type=float, default=45, help="of CPU time for each run")
    options = parser.parse_args()
    print("| variant | steps | seeds 1, 2, 3 | mean |\n|---|---|---|---|")
    for name in _VARIANTS:
        runs = []
        for seed in (1, 2, 3):
            layer = {
                "seed": seed,
                "device": "cpu",
                "league": {"snapshot_every": 200_000},
                "ppo": _SHORT,
            }
            with torch_threads(1):
                recipe = load_recipe(f"{options.game}-league", [layer], False)
                runs.append(_score(recipe, name, options.seconds))
        scores, steps = zip(*runs, strict=True)
        each = ", ".join(f"{score:.1%}" for score in scores)
        print(
            f"| {name} | {statistics.mean(steps) / 1e6:.1f}M | {each} "
            f"| {statistics.mean(scores):.1%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
