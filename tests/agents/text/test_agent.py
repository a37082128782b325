"""Agents that speak text, with scripted functions in place of a model."""

import asyncio
import copy
import itertools
import json
import re
import threading

import pytest

from hiddenranks import agents
from hiddenranks.agents import TextAgent
from hiddenranks.envs import Env, InputError, records
from hiddenranks.eval import evaluate, tournament
from hiddenranks.text import Prompter
from playing import started

SHORT = {"preset": "tiny"}


def first_legal(prompt):
    return prompt.partition("Legal actions: ")[2].partition("\n")[0].split(", ")[0]


def test_its_prompt_stands_alone(game):
    env = started(game)
    assert TextAgent(first_legal).prompt(env) == Prompter(style="standalone").prompt(env)


def test_a_chat_has_the_rules_once_and_each_seats_own_messages(game):
    chats = []

    def model(messages):
        chats.append(copy.deepcopy(messages))
        turns = (each["content"] for each in messages if "Legal actions: " in each["content"])
        reply = first_legal([*turns][-1]) if len(chats) > 1 else "Hmm."
        messages[-1].clear()
        return reply

    agent, env = TextAgent(model, style="chat"), started(game)
    system, opening = Prompter().system(env), Prompter().prompt(env)
    for _ in range(24):
        env.step(agent.act(env))
    assert chats[0] == [{"role": "system", "content": system}, {"role": "user", "content": opening}]
    assert chats[1][:3] == [*chats[0], {"role": "assistant", "content": "Hmm."}]
    assert chats[1][3]["content"].startswith("Your last reply was refused: ")
    assert max(map(len, chats)) >= 6
    for chat in chats:
        assert [x["role"] for x in chat[2:]] == ["assistant", "user"] * (len(chat) // 2 - 1)
        turns = "".join(each["content"] for each in chat[1:])
        assert len(set(re.findall(r"You are (red|blue|player \d)", turns))) == 1


def test_a_chat_is_forgotten_when_its_game_ends(game):
    agent = TextAgent(lambda chat: first_legal(chat[-1]["content"]), style="chat")
    (row,) = evaluate(game, agent, "random", 6, rules=SHORT).replies
    assert row["replies"] > 0 == row["bad_replies"]
    assert not agent._chats


@pytest.mark.parametrize("form", ["{}", "Hmm.\n\n**Action: `{}`**\n", "```\n{}\n```", '"{}".'])
def test_replies_are_read_as_models_write_them(game, form):
    agent = TextAgent(lambda prompt: form.format(first_legal(prompt).upper()), name="model")
    (row,) = evaluate(game, agent, "random", 3, rules=SHORT).replies
    assert (row["agent"], row["bad_rate"], row["fallbacks"]) == ("model", 0, 0)


def test_a_junqi_move_takes_one_reply():
    prompts = []
    agent, env = TextAgent(lambda x: prompts.append(x) or first_legal(x)), started("junqi")
    actions = env.parse_action(first_legal(agent.prompt(env)))
    for action in actions:
        assert agent.act(env) == action
        env.step(action)
    assert (len(actions), len(prompts)) == (2, 1)


def test_a_bad_reply_is_asked_again_with_the_reason_and_then_falls_back(game, tmp_path):
    def stubborn(prompt):
        return first_legal(prompt) if prompt.count("was refused: ") == 2 else "resign"

    learner = TextAgent(stubborn, transcript=tmp_path / "talk")
    (row,) = evaluate(game, learner, "random", 3, rules=SHORT).replies
    assert (row["bad_rate"], row["fallbacks"]) == (pytest.approx(2 / 3), 0)
    lines = [json.loads(line) for line in (tmp_path / "talk").read_text().splitlines()]
    assert len(lines) == row["replies"]
    assert (lines[0]["error"] in lines[1]["prompt"], lines[2]["error"]) == (True, None)

    class Greedy:
        def act_batch(self, games):
            return agents.load("greedy").act_batch(games)

    played = []
    for agent in TextAgent(lambda _: None, retries=1, fallback="greedy"), Greedy():
        result = evaluate(
            game, agent, "heuristic", 6, rules=SHORT, record=tmp_path / str(len(played))
        )
        played.append([each.actions for each in records.read(tmp_path / str(len(played)))])
        assert all(x["replies"] == x["bad_replies"] == 2 * x["fallbacks"] for x in result.replies)
    assert played[0] == played[1]


def test_several_games_wait_at_once():
    together = threading.Barrier(4, timeout=60)

    def waiting(prompt):
        if "Cards left to draw: 2" in prompt:  # the first seat's, of four deals
            together.wait()
        return first_legal(prompt)

    async def later(prompt):
        return first_legal(prompt)

    results = [
        evaluate("republic", TextAgent(function, concurrency=4), "greedy", 12, rules=SHORT).score
        for function in (waiting, later)
    ]
    assert results[0] == results[1]


def test_a_tournament_adds_the_replies_up_and_a_failing_service_can_forfeit(tmp_path):
    def down(prompt):
        raise ConnectionError("no service")

    field = {"good": TextAgent(first_legal), "down": TextAgent(down), "greedy": "greedy"}
    result = tournament("republic", field, 9, rules=SHORT, on_error="forfeit", out=tmp_path)
    assert [(x["agent"], x["bad_rate"]) for x in result.replies] == [("good", 0)]
    (row,) = result.forfeits
    assert (row["agent"], row["games"], "no service" in row["cause"]) == ("down", 9, True)
    assert "down forfeited 9 games" in (tmp_path / "report.html").read_text()
    with pytest.raises(InputError, match="function of a prompt"):
        TextAgent("model")


def test_async_functions_share_one_loop_even_inside_another():
    limit, loops = asyncio.Semaphore(2), set()

    async def model(prompt):
        loops.add(asyncio.get_running_loop())
        await asyncio.wait_for(limit.acquire(), 20)
        await asyncio.sleep(0)
        limit.release()
        return first_legal(prompt)

    async def as_in_a_notebook(**settings):
        agent = TextAgent(lambda prompt: model(prompt), **settings)
        return evaluate("republic", agent, "greedy", 9, rules=SHORT).replies

    assert asyncio.run(as_in_a_notebook(concurrency=8)) == asyncio.run(as_in_a_notebook())
    assert len(loops) == 1


@pytest.mark.parametrize("concurrency", [1, 4])
def test_one_exception_forfeits_one_game_and_no_other_is_asked_twice(game, concurrency, tmp_path):
    calls, path = itertools.count(), tmp_path / "transcript.jsonl"
    rules = {"junqi": {"preset": "classic", "idle_limit": 3}, "republic": {}}[game]

    def model(prompt):
        return 1 / 0 if next(calls) == 11 else first_legal(prompt)

    agent = TextAgent(model, concurrency=concurrency, transcript=path)
    result = evaluate(game, agent, "greedy", 8, rules=rules, on_error="forfeit")
    ((forfeit,), (row,)) = result.forfeits, result.replies
    assert (forfeit["games"], "ZeroDivisionError" in forfeit["cause"]) == (1, True)
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    asked = {(line["game"], line["prompt"]) for line in lines}
    assert next(calls) - 1 == row["replies"] == len(lines) == len(asked)


def test_the_latest_events_are_the_end_of_the_history_and_are_the_callers_own(game):
    env, player = started(game, **SHORT), agents.load("greedy")
    while True:
        whole = env.history("player_1")
        for last in range(len(whole) + 2):
            assert env.history("player_1", last) == whole[max(len(whole) - last, 0) :]
        env.history("player_1")[0]["view"].clear()
        assert env.history("player_1") == whole
        if whole[-1]["event"] == "end":
            break
        env.step(player.act(env))


def test_a_move_asks_for_no_more_of_the_past_than_its_prompt_lists(game, monkeypatch):
    history, sizes = Env.history, []

    def measured(*given, **more):
        sizes.append(len(events := history(*given, **more)))
        return events

    monkeypatch.setattr(Env, "history", measured)
    monkeypatch.setattr(Env, "information_state", None)
    rules = {"republic": {}, "junqi": {"preset": "small"}}[game]
    evaluate(game, TextAgent(first_legal, history=9), "greedy", 2, rules=rules)
    assert max(sizes) == 9
