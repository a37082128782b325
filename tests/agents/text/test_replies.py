"""A text agent plays the move that the model meant."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiddenranks.agents import TextAgent
from playing import started

GOOD = [
    "@A",
    "[@A]",
    "(@A)",
    "<@A>",
    "【@A】",
    "> @A",
    "- @A",
    "1. @A",
    "@A<|im_end|>",
    "@A\n\nIt pays the most.",
    '{"move": "@A"}',
    "{'action': '@A'}",
    '{"reasoning": "Not @B, which loses.", "final_answer": "@A"}',
    '```json\n{\n  "action": "@A",\n  "why": "better than @B"\n}\n```',
    "```text\n@A\n```",
    "\\boxed{@A}",
    "So we get $\\boxed{\\text{@A}}$, as claimed.",
    "\\[\n\\boxed{@A}\n\\]",
    "<answer>@A</answer>",
    "<answer>\n@A\n</answer>\nGood luck!",
    "<Move>@A",
    "Action: @A\nReason: it is best",
    "- Reason: it is best\n- Action: @A",
    "1. Look\n2. Decide\n3. **Action**: @A",
    "Action: @A (keeps my options open)",
    "Action: @A - it keeps my options open",
    "Action: @A, since it is safe",
    "Final Answer: The final answer is @A. I hope it is correct.",
    "@B is tempting, but no.\n@A",
    "<answer>@B</answer> is weak.\nFinal answer:\n@A",
    "<|START_THINKING|>@B<|END_THINKING|>@A",
    "<turn>@A</turn>",
    "[ANSWER]@A[/ANSWER]",
    "[@B] is tempting, but <answer>@A</answer> it is.",
    "<answer>Move: @A</answer>",
    "<answer>@A</answer>\nAction: @A",
    "My move: @A",
    "**Final answer:** `@A`",
    "## Answer\n- @A",
    "Action -> @A",
    "Answer:\n\n@A\n\nThat is all.",
    "@B is weak. Decision: @A. It pays best.",
    "The best move is **@A**.",
    "I will play @A because it is safe.",
    "After some thought I settle on [@A] here.",
    "答案\uff1a@A",
    "Action: @B\nNo, wait.\nAction: @A",
    "<think>\n- @B\n</think>\n@A",
    "<THINKING>Action: @B</THINKING>[@A]",
    "Maybe \\boxed{@B}.\n</think>\n\n<answer>@A</answer>",
    "<|channel|>analysis<|message|>@B<|end|><|channel|>final<|message|>@A<|return|>",
    "<think>" + "Action: @B\n" * 50_000 + "</think>@A",
]
BAD = {
    "<think>\nThese would be blunders:\n- @B": "cut off",
    "<think>Hmm.</think><reasoning>\nAction: @B": "cut off",
    "[THINK]\\boxed{@B}": "cut off",
    "<|channel|>analysis<|message|>\n@B": "cut off",
    "These would be blunders:\n- @B": "cut off",
    "<think>\n@B\n</think>": "no answer",
    "": "no answer",
    "@A\n@B": "several",
    "[@A] or [@B]": "cannot play",
    "<answer>@A</answer><answer>@B</answer>": "several",
    '{"move": "@A",\n"else": {\n"move": "@B"\n}}': "several",
    '{"reasoning": "I could try @B': "cannot play",
    "@B would be a blunder.": "cannot play",
    "Move: @B. No, wait. Move: @A": "several",
    "I like [@B].\nBut on reflection, I": "cannot play",
    "[@B] is tempting. <answer>resign</answer>": "cannot play 'resign'",
    "~~@B~~": "cannot play",
    "I will not play [@B]": "cannot play",
    "[@B] is slow, so @A it is": "cannot play",
    "Answer: @B\nWait, that is wrong. The correct answer is @A.": "several",
    "@B\nNo, that is bad.": "cannot play",
    "@B\nThe other is @A.": "cannot play",
    "I could say <answer>@B</answer>.\nFinal answer: @A\nGood luck!": "several",
    "Let me think. I'll play @B. Then the rival gets a": "cannot play",
    "Let me weigh them.\nMove: @B\nThat costs 3. Next candi": "cannot play",
    "Action: @A\nMy second choice would be:\n@B": "several",
    '<think type="x">\n@B': "cut off",
    "<|START_THINKING|>\n@B": "cut off",
    "<|channel>thought\n@B": "cut off",
    "Worst move: @B": "cannot play",
    "I will not play @B": "cannot play",
    "<answer>resign</answer>\nSorry.": "cannot play 'resign'",
}


def answered(game, replies):
    """What is played, the prompts, and the two moves that @A and @B stand for."""
    env, prompts = started(game), []

    def model(prompt):
        prompts.append(prompt)
        return replies[len(prompts) - 1].replace("@A", moves[-1]).replace("@B", moves[0])

    agent = TextAgent(model, retries=len(replies) - 1)
    moves = agent.prompt(env).partition("Legal actions: ")[2].splitlines()[0].split(", ")
    wanted, played = env.parse_action(moves[-1]), []
    for _ in wanted:
        played.append(agent.act(env))
        env.step(played[-1])
    return played == wanted, prompts


def test_one_move_in_a_common_wrapper_is_played_at_once(game):
    for reply in GOOD:
        right, prompts = answered(game, [reply, "@B"])
        assert (right, len(prompts)) == (True, 1), reply[:80]


def test_a_reply_that_is_cut_off_or_unclear_is_asked_for_again(game):
    for reply, cause in BAD.items():
        right, prompts = answered(game, [reply, "@A"])
        assert (right, len(prompts)) == (True, 2), reply
        assert cause in prompts[1].rpartition("was refused")[2], reply


def test_an_illegal_last_word_is_not_replaced_by_an_earlier_move():
    right, prompts = answered("republic", ["Action: @B\nNo, rather:\nimpeach", "@A"])
    assert (right, len(prompts)) == (True, 2)


PIECES = ["<think>", "</think>", "<answer>", "\\boxed{", "}", "[", "]", "\n", "Move: ", '"', "- "]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=12).map("".join))
def test_any_text_inside_unfinished_reasoning_is_refused(text):
    right, prompts = answered("republic", [f"{text}<think>\n@B", "@A"])
    assert (right, len(prompts)) == (True, 2)


@pytest.mark.parametrize("piece", [*PIECES, " ", "*", "a", "[a1] "])
def test_a_huge_reply_is_only_a_bad_one(piece):
    right, prompts = answered("republic", [piece * 300_000, "@A"])
    assert (right, len(prompts)) == (True, 2)
    assert len(prompts[1]) - len(prompts[0]) < 1000
