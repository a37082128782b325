"""Prompts say what is true, all that is in force, and nothing that their seat cannot know."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiddenranks import agents
from hiddenranks.envs import InputError
from hiddenranks.envs.junqi.options import Options as JunqiOptions
from hiddenranks.envs.republic.options import Options as RepublicOptions
from hiddenranks.text import Prompter
from playing import RULES, SEEDS, legal, play, started

LANGUAGES = "en", "zh"
OTHER_VALUES = {
    "republic": {
        "num_players": [5],
        "challenges": [True],
        "majority": ["voters", "with_proposer"],
        "open_ballot": [True],
        "dismiss_new_card": [True],
        "preset": ["tiny"],
        "cards": [40, 53],
        "hand": [2],
        "head_start": [2],
        "pay": [[60, 30, 20, 10, 6, 3]],
        "chips": [11],
    },
    "junqi": {
        "preset": ["classic", "total"],
        "arms": [1],
        "copies": [2],
        "deployment": ["players"],
        "camp_limit": ["all"],
        "idle_limit": [11],
        "idle_result": ["draw"],
        "field": ["tiny", "small"],
        **{
            name: [not field.default]
            for name, field in JunqiOptions.model_fields.items()
            if field.annotation is bool
        },
    },
}


def decisions(env, agent="random", most=400):
    player = agents.load(agent)
    for _ in range(most):
        if not env.in_play:
            return
        yield env
        env.step(player.act(env))


def listed(prompt):
    return prompt.partition("Legal actions: ")[2].partition("\n")[0].split(", ")


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_option_changes_the_rules(game, language):
    options = {"republic": RepublicOptions, "junqi": JunqiOptions}[game]
    assert OTHER_VALUES[game].keys() == options.model_fields.keys()
    rules = [{}, *({key: x} for key, values in OTHER_VALUES[game].items() for x in values)]
    texts = {Prompter(language).system(started(game, **each)) for each in rules}
    assert len(texts) == len(rules)


def test_classic_says_nothing_of_rules_that_are_not_in_force():
    for env in decisions(started("junqi", preset="classic"), "greedy", 120):
        english = Prompter(style="standalone").prompt(env)
        assert not re.search(r"\b(arms?|rock|scissors|paper|mobile|rises|decline)\b", english)
        assert not re.search("兵种|石头|剪刀|晋升|转化", Prompter("zh", "standalone").prompt(env))
    assert "railways: a11-a2 a11-e11 e11-e2 a7-e7 c7-c6 a6-e6 a2-e2." in english
    assert "headquarters: b12 d12 b1 d1." in english
    assert "linked only in columns a c e." in english


@pytest.mark.parametrize("game", RULES)
@settings(max_examples=12)
@given(data=st.data(), seed=SEEDS)
def test_a_prompt_holds_only_what_its_seat_knows(game, data, seed):
    env = started(game, seed, **data.draw(RULES[game]))
    prompters = [Prompter(each, "standalone", history=30) for each in LANGUAGES]
    system = Prompter().system(env)
    for step, _ in enumerate(decisions(env, "heuristic")):
        if step % 13 == seed % 13:
            assert Prompter().system(env) == system
            agent = env.agent_selection
            world = env.resample(agent, step)
            assert [x.prompt(env) for x in prompters] == [x.prompt(world) for x in prompters]


def test_a_secret_ballot_and_anothers_card_are_not_told():
    env = next(x for x in decisions(started("republic")) if x.view("referee")["phase"] == "vote")
    after = [play(env.clone(), ballot) for ballot in legal(env)]
    for agent in set(env.possible_agents) - {env.agent_selection}:
        first, second = (Prompter(history=99).prompt(each, agent) for each in after)
        assert first == second
        assert not re.search(r"Player \d drew", first)


def test_a_waiting_side_is_not_told_that_the_other_is_choosing():
    waits = 0
    told = {}
    for env in decisions(started("junqi", preset="total"), "greedy"):
        (waiting,) = set(env.possible_agents) - {env.agent_selection}
        prompt = Prompter().prompt(env, waiting)
        moment = waiting, len(env.history(waiting))
        waits += moment in told
        assert told.setdefault(moment, prompt) == prompt
    assert waits > 100


@pytest.mark.parametrize("game", RULES)
@settings(max_examples=10)
@given(data=st.data(), seed=SEEDS)
def test_it_lists_exactly_the_legal_moves(game, data, seed):
    for step, env in enumerate(decisions(started(game, seed, **data.draw(RULES[game])), most=200)):
        if step % 11 == 0:
            moves = [env.parse_action(name) for name in listed(Prompter().prompt(env))]
            assert sorted({move[0] for move in moves}) == legal(env)
            assert len(set(map(tuple, moves))) == len(moves)


@settings(max_examples=15)
@given(rules=RULES["republic"], seed=SEEDS)
def test_what_it_says_of_settling_and_of_votes_is_what_happens(rules, seed):
    def told(words, prompt):
        found = re.search(rf"{words} (?:brings [\w ]+? to (\d+) chips|bankrupts)", prompt)
        return found and (int(found[1]) if found[1] else "out")

    def standing(env, seat):
        view = env.view("referee")
        return "out" if view["out"][seat] else view["chips"][seat]

    def voted(env, supporters):
        while env.in_play and env.view("referee")["phase"] == "vote":
            play(env, *env.parse_action("support" if supporters > 0 else "oppose"))
            supporters -= 1
        return env

    for env in decisions(started("republic", seed, **rules)):
        prompt, seat = Prompter().prompt(env), env.actor()
        if "impeach" in listed(prompt):
            assert told("which", prompt) == standing(play(env.clone(), 378), seat)
            needed = int(re.search(r"Supporters needed: (\d)", prompt)[1])
            bonus = int(re.search(r"each supporter gets (\d+)", prompt)[1])
            carried = voted(play(env.clone(), 379), needed)
            chips = np.subtract(carried.view("referee")["chips"], env.view("referee")["chips"])
            assert (chips[seat], chips.sum()) == (0, needed * bonus)
            if needed:
                failed = voted(play(env.clone(), 379), needed - 1)
                assert told("failed motion", prompt) == standing(failed, seat)


def test_junqis_aids_name_every_attack_and_warn_the_other_side():
    def pairs(pattern, prompt):
        return {(x, y) for x, others in re.findall(pattern, prompt) for y in others.split()}

    checked = 0
    for env in decisions(started("junqi", 1), "random", 300):
        if env.view(env.agent_selection)["choice"]:
            continue
        prompt = Prompter().prompt(env)
        moves = {name: play(env.clone(), *env.parse_action(name)) for name in listed(prompt)}
        fights = {x for x, after in moves.items() if after.view("referee")["last"][-1]["fight"]}
        attacks = pairs(r"on (\w+) can attack (.*)", prompt)
        assert attacks == {tuple(each.split()) for each in fights}

        quiet = min(moves.keys() - fights, default=None)
        if quiet and moves[quiet].in_play:
            foreseen = pairs(r"on (\w+), from (.*)", Prompter().prompt(moves[quiet]))
            for source, target in attacks:
                adjacent = source[0] == target[0] and abs(int(source[1:]) - int(target[1:])) == 1
                if adjacent and source not in quiet.split():
                    assert (target, source) in foreseen
                    checked += 1
    assert checked > 20


def test_the_news_begin_at_the_last_real_choice_and_miss_nothing(game):
    env = started(game, 2, **{"republic": {"challenges": True}, "junqi": {}}[game])
    told = {agent: [] for agent in env.possible_agents}
    for _ in decisions(env, "greedy"):
        agent = env.agent_selection
        if len(legal(env)) > 1:
            told[agent] += env.news(agent)
            assert told[agent] == env.history(agent)
    assert len(told["player_0"]) > 128  # more than a page


def test_earlier_events_make_up_the_history():
    turns = decisions(started("junqi"), "greedy")
    env = next(x for x in turns if x.view("referee")["round"] == 9 and len(legal(x)) > 9)
    plain, longer = (Prompter(template="$events", history=n).prompt(env) for n in (0, 12))
    assert plain.startswith("New events:\n")
    assert longer.startswith("Earlier events:\n")
    assert longer.endswith(plain)


def test_a_template_lays_the_parts_out():
    env = started("republic")
    parts = {x: Prompter(template=f"${x}").prompt(env) for x in ("task", "legal", "rules")}
    prompter = Prompter(template='{"do": "$task"} for $$1 \r\n  \r\n$legal\n')
    assert prompter.prompt(env) == f'{{"do": "{parts["task"]}"}} for $1\n\n{parts["legal"]}'
    assert prompter.system(env).startswith(parts["rules"])
    assert Prompter(template="$rules $legal").system(env) == ""


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"template": "$positon"}, "did you mean 'position'"),
        ({"template": "costs $5: $legal"}, r"write \$\$"),
        ({"template": "{position}"}, r"must use some of: \$rules"),
        ({"template": "$legal" * 20_000}, "at most 100,000"),
        ({"language": "fr"}, "choose from: en, zh"),
        ({"style": "alone"}, "standalone"),
    ],
)
def test_bad_settings_are_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        Prompter(**given)


@pytest.mark.parametrize("dismiss_new_card", [False, True])
def test_a_dismissal_is_offered_only_when_one_is_legal(dismiss_new_card):
    offers = set()
    for seed in range(4):
        for env in decisions(started("republic", seed, dismiss_new_card=dismiss_new_card)):
            prompt = Prompter(template="$task\n$legal").prompt(env)
            if "settle" in listed(prompt):
                is_legal = any(move.startswith("dismiss") for move in listed(prompt))
                assert ("may dismiss" in prompt) == is_legal
                offers.add(is_legal)
    assert offers == {False, True}
