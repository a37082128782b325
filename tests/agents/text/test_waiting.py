"""Waiting on a model never hangs."""

import asyncio
import os
import signal
import subprocess
import sys

import pytest

from hiddenranks.agents import TextAgent
from hiddenranks.envs import AgentError
from hiddenranks.eval import evaluate

SHORT = {"preset": "tiny"}


def first_legal(prompt):
    return prompt.partition("Legal actions: ")[2].partition("\n")[0].split(", ")[0]


def play(function, concurrency=1, **options):
    agent = TextAgent(function, concurrency=concurrency)
    return evaluate("republic", agent, "greedy", 6, rules=SHORT, **options)


class Request:
    def __init__(self, prompt):
        self.prompt = prompt

    def __await__(self):
        yield from asyncio.sleep(0).__await__()
        return first_legal(self.prompt)


async def returns_an_awaitable(prompt):
    return Request(prompt)


@pytest.mark.parametrize("concurrency", [1, 3])
@pytest.mark.parametrize("function", [Request, returns_an_awaitable])
def test_any_awaitable_is_awaited(function, concurrency):
    (row,) = play(function, concurrency).replies
    assert (row["replies"] > 0, row["bad_rate"]) == (True, 0)


def test_a_future_is_awaited_on_its_own_loop_unless_that_is_waiting_for_us():
    loop = asyncio.new_event_loop()

    def as_a_task(prompt):
        return loop.create_task(returns_an_awaitable(prompt))

    async def inside():
        with pytest.raises(AgentError, match="return a coroutine"):
            play(lambda prompt: loop.create_future())

    assert play(as_a_task).replies[0]["bad_rate"] == 0
    loop.run_until_complete(inside())
    loop.close()


async def exits(prompt):
    sys.exit("no key")


async def exits_in_a_task(prompt):
    await asyncio.create_task(exits(prompt))


async def is_cancelled(prompt):
    asyncio.current_task().cancel()
    await asyncio.sleep(60)


def exits_at_once(prompt):
    sys.exit("no key")


@pytest.mark.parametrize("concurrency", [1, 3])
@pytest.mark.parametrize("function", [exits, exits_in_a_task, is_cancelled, exits_at_once])
def test_a_model_that_exits_or_is_cancelled_is_an_agents_error(function, concurrency):
    with pytest.raises(AgentError, match=r"SystemExit|CancelledError"):
        play(function, concurrency)
    assert play(function, concurrency, on_error="forfeit").forfeits
    assert play(Request).replies[0]["bad_rate"] == 0


MODELS = """
import asyncio, sys, time
from hiddenranks.agents import TextAgent
from hiddenranks.eval import evaluate

def think(prompt):
    print("thinking", file=sys.stderr, flush=True)
    time.sleep(600)

async def in_a_thread(prompt):
    await asyncio.to_thread(think, prompt)

def agent():
    return TextAgent(think, concurrency=4)

if __name__ == "__main__":
    evaluate("republic", TextAgent(in_a_thread, concurrency=int(sys.argv[1])), "greedy")
"""


@pytest.mark.parametrize(
    "line", ["-m hiddenranks eval republic models:agent greedy", "models.py 1", "models.py 4"]
)
def test_ctrl_c_ends_a_run_whose_models_are_thinking(line, tmp_path):
    (tmp_path / "models.py").write_text(MODELS)
    with subprocess.Popen(
        [sys.executable, *line.split()],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        try:
            assert any("thinking" in each for each in command.stderr)
            command.send_signal(signal.SIGINT)
            assert command.wait(60) in (130, -signal.SIGINT)
        finally:
            command.kill()
