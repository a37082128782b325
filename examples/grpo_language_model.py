"""Train a small language model to play Republic, with TRL's GRPO and a coach's values.

pip install trl==1.21.0
python examples/grpo_language_model.py

It downloads the model, and runs on a processor.
"""

import argparse
from pathlib import Path

import gymnasium
import numpy as np
import torch
from datasets import load_dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig, GRPOTrainer

from hiddenranks.text import grade, write_positions

# A processor spends its time on the prompt, so this one has only what a turn hangs on.
TEMPLATE = "$aids\n\n$task\n$legal\n\nAnswer with one of the legal actions, and nothing else."
REPLY_TOKENS = 8
LAYERS = 8  # Only the last ones learn, which saves most of the backward pass.
BAD_REPLY_COST = 0.5  # on top of the regret of the worst move
GRADED_COLUMNS = "game", "rules", "language", "deal", "actions", "legal", "values", "format"


def as_chat(prompt):
    return [{"role": "user", "content": prompt}]


def coached(completions, **columns):
    """TRL hands a reward function each of the data set's columns."""
    rewards = []
    for index, (message,) in enumerate(completions):
        row = {name: columns[name][index] for name in GRADED_COLUMNS}
        found = grade(row, message["content"])
        regret = np.ptp(row["values"]) + BAD_REPLY_COST if found.error else found.regret
        rewards.append(-float(regret))
    return rewards


class Model:
    def __init__(self, name):
        self.tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
        self.network = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        self.network.requires_grad_(False)
        self.network.model.layers[-LAYERS:].requires_grad_(True)

    def replies(self, prompts, at_once=8):
        """Its likeliest ones. Prompts of a like length go together, to save padding."""
        order = sorted(range(len(prompts)), key=lambda index: len(prompts[index]))
        found = {}
        for start in range(0, len(order), at_once):
            some = order[start : start + at_once]
            found.update(zip(some, self._generate([prompts[x] for x in some]), strict=True))
        return [found[index] for index in range(len(prompts))]

    def _generate(self, prompts):
        given = self.tokenizer.apply_chat_template(
            [as_chat(prompt) for prompt in prompts],
            add_generation_prompt=True,
            padding=True,
            return_tensors="pt",
        )
        self.network.eval()
        with torch.autocast("cpu", torch.bfloat16):
            whole = self.network.generate(
                **given, max_new_tokens=REPLY_TOKENS, do_sample=False, use_cache=True
            )
        written = whole[:, given["input_ids"].shape[1] :]
        return self.tokenizer.batch_decode(written, skip_special_tokens=True)


def with_margin(values, digits):
    """The mean, and half of its 95% interval."""
    margin = 1.96 * np.std(values, ddof=1) / len(values) ** 0.5
    return f"{np.mean(values):.{digits}f} ± {margin:.{digits}f}"


def random_regret(row):
    return max(row["values"]) - np.mean(row["values"])


def report_positions(model, rows):
    """A bad reply counts as a random move, which is what the environment would play."""
    replies = model.replies(list(rows["prompt"]))
    grades = [grade(row, reply) for row, reply in zip(rows, replies, strict=True)]
    legal = np.mean([each.error is None for each in grades])
    regrets = {}  # by deal, since a game's positions are alike
    for row, each in zip(rows, grades, strict=True):
        regrets.setdefault(row["deal"], []).append(
            random_regret(row) if each.error else each.regret
        )
    regret = with_margin([np.mean(each) for each in regrets.values()], 4)
    print(f"  legal replies: {legal:.1%} of {len(rows)}; regret: {regret}", flush=True)


def report_games(model, games):
    """Against three random players. All the games wait on one batch of replies."""
    settings = {"opponent": "random", "template": TEMPLATE, "retries": 0, "bad_reply_cost": 0}
    envs = [gymnasium.make("hiddenranks/RepublicText-v0", **settings) for _ in range(games)]
    prompts = {env: env.reset(seed=seed)[0] for seed, env in enumerate(envs)}
    shares = []
    while prompts:
        for env, reply in zip(list(prompts), model.replies(list(prompts.values())), strict=True):
            prompts[env], reward, over, *_ = env.step(reply)
            if over:
                shares.append(100 * (3 * reward + 1) / 4)  # the share of the win, in percent
                del prompts[env]
    print(f"  score against random: {with_margin(shares, 1)}% in {games} games", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=240)
    parser.add_argument("--deals", type=int, default=200, help="for the data set")
    parser.add_argument("--games", type=int, default=100, help="against random")
    parser.add_argument("--out", type=Path, default=Path("runs/grpo"))
    options = parser.parse_args()

    data = options.out / "positions"
    write_positions("republic", data, options.deals, test_share=0.2, template=TEMPLATE)
    positions = load_dataset(str(data))
    held_out = positions["test"]
    print(f"A random move's regret: {np.mean([random_regret(row) for row in held_out]):.4f}")

    model = Model(options.model)
    config = GRPOConfig(
        output_dir=str(options.out / "model"),
        max_steps=options.steps,
        num_generations=8,
        per_device_train_batch_size=8,
        max_completion_length=REPLY_TOKENS,
        learning_rate=1e-4,
        activation_checkpointing=False,
        use_cpu=True,
        bf16=True,
        logging_steps=10,
        save_strategy="no",
        report_to="none",
    )
    trainer = GRPOTrainer(
        model.network,
        coached,
        config,
        train_dataset=positions["train"].map(lambda row: {"prompt": as_chat(row["prompt"])}),
        processing_class=model.tokenizer,
    )

    print("Before:")
    report_positions(model, held_out)
    report_games(model, options.games)
    trainer.train()
    trainer.save_model()
    print("After:")
    report_positions(model, held_out)
    report_games(model, options.games)


if __name__ == "__main__":
    main()
