import collections
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiddenranks import agents
from hiddenranks.agents import Beliefs
from hiddenranks.agents.search import beliefs as model
from hiddenranks.envs import InputError
from hiddenranks.envs.junqi.pieces import ARM_NAMES, KIND_NAMES
from hiddenranks.train import learn_beliefs, resume, train
from playing import MODULES, RULES, SEEDS, legal, over, same, started

SHIPPED = Path(agents.__file__).parent / "republic" / "weights"


def truth(env):
    """The index in `probabilities` of each thing that is hidden, from the referee's view."""
    state, seat = env.snapshot(), env.possible_agents.index(env.agent_selection)
    if "pieces" in state:
        posts = env.action_space("player_0").n - 4
        return [
            (
                posts - 1 - piece["post"] if seat else piece["post"],
                ARM_NAMES.index(piece["arm"]),
                KIND_NAMES.index(piece["kind"]),
            )
            for piece in state["pieces"]
            if piece["side"] != ("red", "blue")[seat] and not env.raw_states["public"]["deploying"]
        ]
    hands = state["hands"][seat:] + state["hands"][:seat]
    held = [(card, place) for place, hand in enumerate(hands) for card in hand if place]
    return held + [(card, 0) for card in state["deck"]]


def positions(name, seed, styles, steps, **rules):
    env, dice = started(name, seed, **rules), np.random.default_rng(seed)
    for step in range(steps):
        if over(env):
            return
        if dice.random() < 0.1:
            yield step, env
        env.step(agents.load(styles[dice.integers(len(styles))], seed).act(env))


@pytest.mark.parametrize("name", MODULES)
@settings(max_examples=10)
@given(data=st.data(), seed=SEEDS)
def test_beliefs_never_rule_out_the_truth_nor_see_it(name, data, seed):
    styles, rules = ["greedy", "greedy", "random"], data.draw(RULES[name])
    for step, env in positions(name, seed, styles, 700, **rules):
        chances, other = Beliefs().probabilities(env), env.resample(env.agent_selection, step)
        assert all(chances[place] > 0 for place in truth(env))
        totals = chances.reshape(len(chances), -1).sum(axis=1)
        assert totals == pytest.approx(np.sign(totals), abs=1e-5)
        assert (chances == Beliefs().probabilities(other)).all()
        worlds, twins = (Beliefs().worlds(each, 2, step) for each in (env, other))
        assert pickle.dumps(worlds) == pickle.dumps(twins)
        assert same(worlds.env(1).observe(env.agent_selection), env.observe(env.agent_selection))
        assert all(chances[place] > 0 for place in truth(worlds.env(1)))


def test_worlds_hold_the_same_cards_or_pieces_in_likelier_places(game):
    gains = []
    for step, env in positions(game, 1, ["pretrained"], 100):
        chances = Beliefs().probabilities(env)
        drawn = env.worlds(env.agent_selection, 8, step), Beliefs().worlds(env, 8, step)
        for world in range(8):
            plain, swayed = (truth(each.env(world)) for each in drawn)
            assert sorted(x[0] for x in plain) == sorted(x[0] for x in swayed)
            assert sorted(x[1:] for x in plain) == sorted(x[1:] for x in swayed)
            gains.append(
                np.log([chances[x] for x in swayed]).sum()
                - np.log([chances[x] for x in plain]).sum()
            )
    assert np.mean(gains) > 0.05


def test_swaps_lead_to_each_arrangement_by_the_product_of_its_chances():
    env = started("republic")
    worlds, hidden = env.worlds("player_0", 4000, 0), [card for card, _ in truth(env)]
    chances = np.ones((54, 6), np.float32)
    chances[hidden[0], 1] = 4
    model.loops_of(type(env.game)).sway(worlds.raw_states, np.array(sorted(hidden)), chances, 1)
    held = worlds.raw_states["seats"]["hand"][:, 1] >> hidden[0] & 1
    assert held.mean() == pytest.approx(4 * 5 / (4 * 5 + 43), abs=0.025)


@pytest.mark.parametrize(("player", "ratio"), [("champion", 0.99), ("pretrained", 1)])
def test_the_shipped_junqi_beliefs_beat_counting_on_new_games(player, ratio):
    losses = collections.Counter()
    for seed in range(3):
        for _, env in positions("junqi", seed, [player], 600):
            counted = model.clues_in(env.game, env.raw_states, np.arange(1))
            rows = dict(zip(counted.items, counted.counted.reshape(-1, 3, 13), strict=True))
            chances = Beliefs().probabilities(env)
            for post, arm, kind in truth(env):
                losses["learned"] -= np.log(chances[post, arm, kind])
                losses["counted"] -= np.log(rows[post][arm, kind])
    assert losses["learned"] < ratio * losses["counted"]


def test_a_batch_gets_each_games_own(game):
    games = MODULES[game].batch(3, 1)
    for _ in range(9):
        games.step(games.random_actions())
    assert Beliefs().probabilities(games)[2] == pytest.approx(Beliefs().probabilities(games.env(2)))


def test_learning_repeats_beats_counting_and_keeps_what_is_there(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = [tmp_path / name for name in "ab"]
    first, _ = (
        learn_beliefs("republic", "heuristic", path, games=600, progress=False) for path in paths
    )
    assert first.log_loss < first.counting_log_loss
    assert paths[0].read_bytes() == paths[1].read_bytes()
    assert paths[0].read_bytes() == (first.folder / "beliefs.safetensors").read_bytes()
    with pytest.raises(InputError, match="already exists"):
        learn_beliefs("republic", "heuristic", paths[0])
    env, mine = started("republic"), Beliefs(paths[0])
    assert (mine.probabilities(env) != Beliefs().probabilities(env)).any()
    with pytest.raises(InputError, match="are about republic, not junqi"):
        agents.Lookahead("pretrained", beliefs=mine).act(started("junqi"))


def test_a_file_of_anything_else_is_refused(tmp_path):
    with pytest.raises(InputError, match="does not hold beliefs"):
        Beliefs(SHIPPED / "pretrained.safetensors")
    with pytest.raises(InputError, match="does not hold a usable network"):
        agents.load(SHIPPED / "beliefs.safetensors")
    tensors = model._shipped("republic").tensors
    for change, message in [(np.zeros(3), "other shapes"), (np.full(64, np.nan), "NaN")]:
        (tmp_path / "x").write_bytes(
            model.pack(model.Model("republic", tensors | {"0.bias": change}))
        )
        with pytest.raises(InputError, match=message):
            Beliefs(tmp_path / "x")


def test_junqi_beliefs_are_learned_where_camps_remove_pieces(tmp_path):
    quick = {"algorithm.options": {"looks_per_game": 300, "epochs": 1}}
    rules = {"arms": 1, "camp_limit": "all", "demotion": True}
    given = {"rules": rules, "settings": quick, "progress": False}
    found = learn_beliefs("junqi", "rusher", folder=tmp_path, games=60, **given)
    assert 0 < found.log_loss < 3


def test_beliefs_are_learned_from_a_mixture_whose_members_are_drawn_for_each_seat(tmp_path):
    class Counting:
        def __init__(self):
            self.seats = set()

        def act_batch(self, games):
            self.seats |= set(zip(games.ids.tolist(), games.seats.tolist(), strict=True))
            return agents.load("greedy").act_batch(games)

    rare, usual = Counting(), Counting()
    mixture = [(rare, 1), (usual, 3), ("varied", 4)]
    learn_beliefs("republic", mixture, folder=tmp_path, games=160, rules={}, progress=False)
    seats = 4 * (160 + 160 // 8)
    shares = [len(each.seats) / seats for each in (rare, usual)]
    assert shares == pytest.approx([1 / 8, 3 / 8], abs=0.05)
    assert {game for game, _ in rare.seats} & {game for game, _ in usual.seats}
    assert "varied/cynic" in (tmp_path / "config.toml").read_text()


def test_a_recipe_may_name_a_population_as_the_teacher_of_beliefs(tmp_path):
    recipe = tmp_path / "recipe.toml"
    options = "options.teacher = { varied = 1, greedy = 2 }"
    recipe.write_text(f'game = "republic"\nsteps = 16\n[algorithm]\nclass = "beliefs"\n{options}')
    train(recipe, out=tmp_path / "run", progress=False)
    assert resume(tmp_path / "run", steps=32, progress=False).steps == 32


@pytest.mark.parametrize("named", ['class = "beliefs"', ""])
def test_a_recipes_table_of_teachers_imports_nothing_unasked(named, tmp_path):
    """Without a class too, since the caller may be the one to choose it."""
    recipe = tmp_path / "recipe.toml"
    options = 'options.teacher = { "own_agents:Missing" = 1, greedy = 1 }'
    recipe.write_text(f'game = "republic"\nsteps = 4\n[algorithm]\n{named}\n{options}')
    with pytest.raises(InputError, match="allow-imports"):
        train(recipe, algorithm="beliefs", out=tmp_path / "run", progress=False)


def test_an_agent_that_is_watched_has_its_history(tmp_path):
    class Historian:
        longest = 0

        def act(self, env):
            Historian.longest = max(self.longest, len(env.history(env.agent_selection)))
            return legal(env)[-1]

    learn_beliefs("republic", Historian(), folder=tmp_path, games=4, progress=False)
    assert Historian.longest > 10


def test_weights_are_not_taken_for_beliefs_of_a_later_release(tmp_path):
    agents.save(agents.load("expert"), tmp_path / "w.safetensors", game="republic")
    with pytest.raises(InputError, match="they come from learn_beliefs"):
        Beliefs(tmp_path / "w.safetensors")
