import itertools
import pickle
import re

import gymnasium
import numpy as np
import pytest

from hiddenranks import agents
from hiddenranks._common.configs import CONFIGS
from hiddenranks.agents.populations import members, names_in
from hiddenranks.envs import InputError, junqi_v0, records, republic_v0
from hiddenranks.envs.republic.state import OPPOSE, SUPPORT
from hiddenranks.eval import evaluate
from hiddenranks.train import resume, train
from hiddenranks.train.recipe.loading import load_recipe
from playing import MODULES, TINY, over, started


def everyone(game):
    return names_in("held-out", game) + names_in("varied", game)


def test_no_two_rivals_play_alike(game):
    """On the positions of the same games, each pair disagrees now and then."""
    rules = {"preset": "classic", "deployment": "players"} if game == "junqi" else {}
    games = MODULES[game].batch(32, 0, **rules)
    rivals = {name: agents.load(name) for name in everyone(game)}
    guide = agents.load("impeacher" if game == "republic" else "heuristic")
    chosen = {name: [] for name in rivals}
    for _ in range(130):
        for name, rival in rivals.items():
            chosen[name].append(rival.act_batch(games))
            assert games.observe()["action_mask"][range(32), chosen[name][-1]].all()
        games.step(guide.act_batch(games))
    for first, second in itertools.combinations(chosen.values(), 2):
        assert np.not_equal(first, second).mean() > 0.02


def test_a_rival_chooses_the_same_in_any_world_that_its_seat_cannot_tell_apart(game):
    for seed, name in enumerate(everyone(game)):
        rival = agents.load(name)
        env = started(game, seed)
        for step in range(40):
            if over(env):
                break
            action = rival.act(env)
            assert rival.act(env.resample(env.agent_selection, step)) == action, name
            env.step(action)


def ballots(path, voters):
    """(game, mover, voter, whether it supported), for the agents called `voters`."""
    for number, record in enumerate(records.read(path)):
        env = record.env(0)
        for action in record.actions:
            seat = env.actor()
            if action in (SUPPORT, OPPOSE) and record.agents[seat] == voters:
                yield number, record.agents[env.snapshot()["mover"]], seat, action == SUPPORT
            env.step(action)


def test_a_bloc_votes_only_for_its_own(tmp_path):
    table = ["held-out/bloc", "held-out/bloc", "impeacher"]
    evaluate("republic", "varied/agitator", table=table, games=48, record=tmp_path / "games")
    found = {(mover, vote) for _, mover, _, vote in ballots(tmp_path / "games", "held-out/bloc")}
    assert found == {("held-out/bloc", True), ("impeacher", False), ("varied/agitator", False)}


@pytest.mark.parametrize(("name", "forgives"), [("repayer", True), ("avenger", False)])
def test_votes_are_repaid_and_punished_in_later_games(name, forgives):
    rival = agents.load(f"held-out/{name}")
    impeacher = agents.load("impeacher")

    def game_with(ballot):
        """The rival has seat 1, but is only asked. Gives its first vote on a motion of seat 0's."""
        env = started("republic", seed=1, chips=10_000)
        votes = []
        while not over(env):
            action = impeacher.act(env)
            if action == SUPPORT and env.actor() == 1 and env.snapshot()["mover"] == 0:
                votes.append(rival.act(env))
            env.step(ballot if action == SUPPORT and env.actor() == 0 else action)
        rival.game_over(env, 1)
        return votes[0]

    assert game_with(SUPPORT) == SUPPORT
    game_with(OPPOSE)
    game_with(OPPOSE)
    assert game_with(SUPPORT) == OPPOSE
    game_with(SUPPORT)
    assert game_with(SUPPORT) == (SUPPORT if forgives else OPPOSE)
    rival.reseed(0)
    assert game_with(SUPPORT) == SUPPORT


class Habitual:
    """It always sets up alike, and never attacks if it can help it."""

    traits = agents.Traits(stateless=True)

    def __init__(self):
        self.hider = agents.load("hider")

    def act_batch(self, games):
        first = games.observe()["action_mask"].argmax(axis=1)
        return np.where(games.raw_states["public"]["deploying"], first, self.hider.act_batch(games))


def test_the_scout_of_junqi_learns_a_set_up_over_a_series(tmp_path):
    rules = {"preset": "classic", "deployment": "players"}
    path = tmp_path / "games"
    evaluate("junqi", Habitual(), "held-out/scout", 42, series=3, rules=rules, record=path)
    lengths = np.reshape([len(record.actions) - 50 for record in records.read(path)], (-1, 3))
    first, _, last = np.median(lengths, axis=0)
    assert last < 0.7 * first


def test_walkers_take_the_flag_in_junqi_sooner_than_sitters():
    rules = {"preset": "classic"}
    walker, sitter = (
        evaluate("junqi", f"held-out/{name}", "hider", 60, rules=rules)
        for name in ("walker", "sitter")
    )
    assert walker.endings["flags"] > 1.5 * sitter.endings["flags"]
    assert walker.length["mean"] < sitter.length["mean"] / 3


def test_a_recipe_names_the_training_population_in_one_word(game, tmp_path):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(f'game = "{game}"\nopponents = "Varied"\n')
    run = train(recipe, steps=256, out=tmp_path / "run", settings=TINY, progress=False).folder
    kept = load_recipe(run / "config.toml", [], False).opponents
    assert kept == dict.fromkeys(names_in("varied", game), 1 / len(kept))
    mixed = load_recipe(game, [{"opponents": {"varied": len(kept), "greedy": 5}}], False)
    assert mixed.opponents == dict.fromkeys(kept, 1) | {"greedy": 5}


def test_a_run_against_rivals_that_remember_can_be_resumed(tmp_path):
    settings = TINY | {"opponents": "held-out"}
    train("republic", steps=256, out=tmp_path, settings=settings, progress=False)
    assert resume(tmp_path, steps=512, progress=False).steps == 512


def test_a_loaded_rival_can_go_to_a_worker(game):
    rival = agents.load(names_in("held-out", game)[0])
    games = MODULES[game].batch(8, 0)
    assert (pickle.loads(pickle.dumps(rival)).act_batch(games) == rival.act_batch(games)).all()


def test_a_population_is_an_opponent_and_no_agent():
    assert evaluate("republic", "greedy", "varied", 8).opponent.count("varied/") == 11
    env = gymnasium.make("hiddenranks/Republic-v0", opponent="varied")
    assert env.reset(seed=0)[0]["action_mask"].any()
    with pytest.raises(InputError, match=r"is a population.*varied/cynic"):
        agents.load("varied")
    with pytest.raises(InputError, match="did you mean 'held-out/walker'"):
        agents.load("held-out/walkr")
    for name, module in (("held-out/walker", republic_v0), ("held-out/bloc", junqi_v0)):
        with pytest.raises(InputError, match="plays only"):
            agents.load(name).act_batch(module.batch(1, 0))


def test_nothing_that_ships_trains_against_a_held_out_rival():
    for path in CONFIGS.rglob("*.toml"):
        if path.parent.name not in ("populations", "protocols"):
            assert "held-out" not in re.sub("#.*", "", path.read_text("utf-8")), path


def test_each_network_has_its_recipe_and_all_are_small():
    networks = {member.network: member.game for member in members().values() if member.network}
    for file, game in networks.items():
        assert load_recipe(CONFIGS / "styles" / f"{file.stem}.toml", [], False).game == game
    assert sum(file.stat().st_size for file in networks) < 5_000_000
