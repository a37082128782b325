"""Our batches beside EnvPool's and Pgx's nearest games: `python -m benchmarks.batched_peers`.

All play 256 games at random on one core, and build an observation and a mask for each decision.
"""

import importlib.metadata
import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import envpool
import jax
import numba
import numpy as np
import pgx
from pgx.experimental import act_randomly, auto_reset

from benchmarks.environments import GAMES, batch_work, observation_bytes
from benchmarks.results import Row, parser_for, report
from benchmarks.timing import Work, rates
from hiddenranks._common.arrays import Array

_BATCH = 256
_SCANNED = 16  # steps in one call of JAX's


class Peer(NamedTuple):
    routes: dict[str, Work]
    observation_bytes: int  # that it builds for each decision


@numba.njit  # type: ignore[untyped-decorator]
def _choose(masks: Array, uniforms: Array, actions: Array) -> None:
    """Compiled, as our own `random_actions` is, so that choosing costs the peer no more."""
    for game in range(len(masks)):
        left = int(uniforms[game] * masks[game].sum())
        actions[game] = 0
        for action in range(masks.shape[1]):
            if masks[game, action]:
                actions[game] = action
                left -= 1
                if left < 0:
                    break


def _envpool_route(name: str, games: int) -> Work:
    """With more games than a batch, it steps some while we choose for the others."""
    pool = envpool.make_gymnasium(name, num_envs=games, batch_size=_BATCH, num_threads=1, seed=0)
    pool.async_reset()
    rng = np.random.default_rng(0)
    actions = np.empty(_BATCH, np.int32)

    def play() -> float:
        info = pool.recv()[-1]
        _choose(info["legal_action_mask"], rng.random(_BATCH), actions)
        pool.send(actions.copy(), info["env_id"])
        return _BATCH

    return play


def in_envpool(name: str) -> Peer:
    routes = {"synchronous": _BATCH, "asynchronous": 2 * _BATCH}
    observations, _ = envpool.make_gymnasium(name, num_envs=1).reset()
    works = {route: _envpool_route(name, games) for route, games in routes.items()}
    return Peer(works, observations.nbytes)


def _pgx_route(env: Any, steps: int) -> Work:
    step = jax.vmap(auto_reset(env.step, env.init))

    def advance(carried: Any, _: None) -> Any:
        state, key = carried
        key, choosing, dealing = jax.random.split(key, 3)
        actions = act_randomly(choosing, state.legal_action_mask)
        return (step(state, actions, jax.random.split(dealing, _BATCH)), key), None

    run = jax.jit(lambda carried: jax.lax.scan(advance, carried, length=steps)[0], donate_argnums=0)
    states = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), _BATCH))
    carried = states, jax.random.key(1)

    def play() -> float:
        nonlocal carried
        carried = jax.block_until_ready(run(carried))
        return steps * _BATCH

    return play


def in_pgx(name: str) -> Peer:
    env = pgx.make(name)
    routes = {"`jit` of one step": 1, f"`scan` of {_SCANNED} steps": _SCANNED}
    works = {route: _pgx_route(env, steps) for route, steps in routes.items()}
    return Peer(works, env.init(jax.random.key(0)).observation.nbytes)


_NEAREST: list[tuple[str, str, Callable[[str], Peer], str]] = [
    ("republic", "EnvPool", in_envpool, "LeducHoldem-v1"),
    ("republic", "Pgx", in_pgx, "leduc_holdem"),
    ("republic", "EnvPool", in_envpool, "SparrowMahjong-v1"),
    ("republic", "Pgx", in_pgx, "sparrow_mahjong"),
    ("junqi", "EnvPool", in_envpool, "Go9x9-v1"),
    ("junqi", "Pgx", in_pgx, "go_9x9"),
]


def _row(game: str, name: str, peer: Peer, seconds: float) -> Row:
    by_route = rates(peer.routes, seconds / 2, rounds=3)
    fastest = max(by_route, key=lambda route: by_route[route])
    games = GAMES[game].batch(_BATCH, 0)
    found = rates({"ours": batch_work(games), "theirs": peer.routes[fastest]}, seconds)
    return [
        game.title(),
        f"{found['ours'] / 1e6:.2f}M",
        name,
        fastest,
        f"{found['theirs'] / 1e3:.1f}k",
        f"**{found['ours'] / found['theirs']:.0f}x**",
        f"{observation_bytes(games.observe(), _BATCH):,} : {peer.observation_bytes:,}",
    ]


def main() -> None:
    parser = parser_for("batched_peers", __doc__)
    parser.add_argument("--seconds", type=float, default=3, help="for each side of a ratio")
    seconds = parser.parse_args().seconds
    if hasattr(os, "sched_setaffinity") and len(cores := os.sched_getaffinity(0)) > 1:
        # Idle threads would be charged for spinning, and Pgx's import has started JAX's already.
        os.sched_setaffinity(0, [min(cores)])
        os.execv(sys.executable, sys.orig_argv)
    jax.config.update("jax_platforms", "cpu")
    header = ["game", "our rate", "peer", "its fastest route", "its rate", "ratio"]
    header += ["observation bytes, ours : its"]
    rows = (
        _row(game, f"{suite} `{name}`", make(name), seconds) for game, suite, make, name in _NEAREST
    )
    versions = [f"{name} {importlib.metadata.version(name)}" for name in ("envpool", "pgx", "jax")]
    report("batched-peers", header, rows, using=", ".join(versions))


if __name__ == "__main__":
    main()
