"""Learning from every seat that the current policy plays."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from hiddenranks import agents
from hiddenranks.envs import DivergenceError, InputError, republic_v0
from hiddenranks.envs.adapters.lineup import CALLER
from hiddenranks.train import train
from hiddenranks.train.algorithms.ppo.buffer import SeatBuffer
from hiddenranks.train.recipe.loading import load_recipe
from own_networks import Flat
from planning import trainer_of

pytestmark = pytest.mark.usefixtures("one_thread")

SELF_PLAY = {
    "device": "cpu",
    "opponents": {},
    "league": {"current": 1, "all_seats": True},
    "ppo": {"envs": 16, "rollout_steps": 32, "batch_size": 128, "shaping": 0},
    "evaluation": {"games": 0},
}


def trainer_for(game, *changes):
    trainer = trainer_of(load_recipe(game, [SELF_PLAY, *changes], True))
    trainer.begin()
    return trainer


def lambda_return(buffer, last, step, game, seat, decay):
    """Forwards, by its definition: what `seat` can expect from just before `step` is played."""
    earned = 0.0
    for now in range(step, buffer.buffer_size):
        if now > step and buffer.acting[now, game] == seat:
            later = lambda_return(buffer, last, now, game, seat, decay)
            return earned + buffer.gamma * (decay * later + (1 - decay) * buffer.values[now, game])
        earned += buffer.rewards[now, game, seat]
        if buffer.done[now, game]:
            return earned
    return earned + last[game, seat] * (buffer.gamma if buffer.acting[-1, game] == seat else 1)


@given(st.integers(0, 2**32), st.integers(1, 4), st.floats(0, 1), st.floats(0, 1), st.floats(0, 1))
def test_each_seats_returns_follow_its_own_decisions(seed, seats, gamma, decay, value_decay):
    random = np.random.default_rng(seed)
    options = {"gamma": gamma, "gae_lambda": decay}
    buffer = SeatBuffer(9, None, spaces.Discrete(2), n_envs=3, trajectories=seats, **options)
    buffer.acting[:] = random.integers(seats, size=buffer.acting.shape)
    buffer.done[:] = random.random(buffer.done.shape) < 0.15
    for numbers in (buffer.rewards, buffer.values, last := np.empty((3, seats), np.float32)):
        numbers[:] = random.normal(size=numbers.shape)
    buffer.finish(last, value_decay)
    for step, game, seat in np.ndindex(buffer.rewards.shape):
        wanted = pytest.approx(lambda_return(buffer, last, step, game, seat, value_decay), abs=1e-4)
        if seat != buffer.acting[step, game]:
            assert buffer.waiting_returns[step, game, seat] == wanted
            continue
        assert buffer.returns[step, game] == wanted
        gain = lambda_return(buffer, last, step, game, seat, decay) - buffer.values[step, game]
        assert buffer.advantages[step, game] == pytest.approx(gain, abs=1e-4)


def test_every_seat_gets_its_own_reward_at_tables_of_any_size():
    tables = [{"rules": {"num_players": 3}}, {"rules": {"num_players": 5}}]
    trainer = trainer_for("republic", {"variants": tables, "ppo": {"rollout_steps": 128}})
    trainer.iterate(0)
    buffer = trainer.model.rollout_buffer
    assert not buffer.rewards[~buffer.done].any()
    for games, seats in ((slice(0, 8), 3), (slice(8, 16), 5)):
        assert set(buffer.acting[:, games].flat) == set(range(seats))
        paid = buffer.rewards[:, games][buffer.done[:, games]]
        assert len(paid) >= 8
        assert np.allclose(paid.sum(axis=1), 0, atol=1e-6)
        assert not paid[:, seats:].any()
        assert len(set(paid.argmax(axis=1))) > 1


def test_each_seats_shaping_adds_up_to_its_own_lead():
    trainer = trainer_for("junqi", {"ppo": {"shaping": 0.5}})
    trainer.iterate(0)
    buffer = trainer.model.rollout_buffer
    seats = trainer.env.parts[0].seating.states["seats"]
    going = ~buffer.done.any(axis=0)
    leads = (seats["own_count"] - seats["enemy_count"])[going]
    assert leads.any()
    assert np.array_equal(buffer.rewards.sum(axis=0)[going], 0.5 * leads)


def test_it_learns_from_no_script_and_no_snapshot():
    mix = {"opponents": {"greedy": 1}, "league": {"snapshots": 1}, "ppo": {"envs": 256}}
    env = trainer_for("republic", mix).env
    owners = env.parts[0].seating.lineup.owners
    everyone = np.arange(256)
    for _ in range(20):
        env.step(env.first_actions())
        (waiting,) = env.waiting()
        ours = np.zeros(owners.shape, np.int64)
        ours[everyone, env.acting()] += 1
        ours[waiting.envs, waiting.seats] += 1
        assert np.array_equal(ours, owners == CALLER)
    assert set(owners.flat) == {CALLER, 0, 2}
    assert (owners == CALLER).mean() == pytest.approx(1 / 4 + 3 / 4 / 3, abs=0.04)


def test_each_seat_has_its_own_memory():
    changes = {"network": {"class": "own_networks:Tally"}, "ppo": {"rollout_steps": 64}}
    trainer = trainer_for("republic", changes)
    trainer.iterate(0)
    buffer = trainer.model.rollout_buffer
    shown = np.zeros((16, 4))
    assert buffer.done.any()
    for acting, values, done in zip(buffer.acting, buffer.values, buffer.done, strict=False):
        assert np.array_equal(values, shown[range(16), acting])
        shown[range(16), acting] += 1
        shown[done] = 0
    assert np.array_equal(trainer.collector.memory[..., 0], shown)


def test_the_value_is_right_for_a_waiting_seat(tmp_path):
    settings = SELF_PLAY | {
        "ppo": {"envs": 128, "rollout_steps": 16, "batch_size": 256, "shaping": 0}
    }
    folder = train(
        "republic", steps=100_000, out=tmp_path, settings=settings, progress=False
    ).folder
    agent = agents.load(folder)
    options = {"observation": "features", "autoreset": False, "skip_forced": True}
    games = republic_v0.batch(2000, seed=5, **options)
    rewards = np.zeros((2000, 4))
    for step in range(500):
        if step == 40:
            (going,) = (~games.done).nonzero()
            waiting = (games.seats + 2) % 4
            seen = {key: torch.tensor(each) for key, each in games.observe(waiting).items()}
        rewards += games.step(agent.act_batch(games))[0]
        if games.done.all():
            break
    values = agent.network()(seen)[1].detach().numpy()[going]
    truth = rewards[going, waiting[going]]
    assert values.mean() == pytest.approx(truth.mean(), abs=0.06)
    assert np.mean((values - truth) ** 2) < 0.85 * truth.var()


class Averaging(Flat):
    def forward(self, observation):
        logits, _ = super().forward(observation)
        legal = observation["action_mask"]
        return logits, (logits * legal).sum(1) / legal.sum(1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"league": {"all_seats": True}}}, "all_seats needs league.current above 0"),
        ({"settings": SELF_PLAY, "network": Averaging}, "waiting seat, which has no legal action"),
    ],
)
def test_what_cannot_learn_from_all_seats_is_refused(options, message, tmp_path):
    with pytest.raises((InputError, DivergenceError), match=message):
        train("republic", steps=1, out=tmp_path / "run", **options)
    assert not list(tmp_path.iterdir())
