"""The cases of a sweep that trains: a run for each seed, summarised across them."""

import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hiddenranks._common import files
from hiddenranks._common.errors import InputError
from hiddenranks._common.folders import FORMAT, adopt, folder_name
from hiddenranks._common.seeding import seeded_globals
from hiddenranks._common.settings import lower_keys
from hiddenranks._jobs.job import Job
from hiddenranks.agents.bundle import Bundle
from hiddenranks.agents.identity import digest
from hiddenranks.agents.importing import import_factory
from hiddenranks.agents.loading import add_to_bundle, load
from hiddenranks.agents.networks.weights import SCORERS, Design
from hiddenranks.agents.sources import Kind, source_of
from hiddenranks.envs.adapters.lineup import Lineup
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.game import Game
from hiddenranks.envs.registry import make_game
from hiddenranks.eval.stats.intervals import across_seeds
from hiddenranks.train.recipe.loading import recipe_in
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.runs.folder import LOGS
from hiddenranks.train.runs.starting import with_init
from hiddenranks.train.sweeps.config import Case, SweepConfig

_CURVE_POINTS = 10


@dataclasses.dataclass
class TrainedCase:
    case: Case
    config: SweepConfig
    bundle: Bundle
    trusted: bool  # the sweep's own text
    allow_imports: bool

    unit = "runs"

    def __post_init__(self) -> None:
        config, layers = self.config, [self.config.base, *self.case.layers]
        recipe = with_init(
            lambda more: recipe_in(config.folder, [*layers, *more], self.trusted),
            self.bundle,
            self.allow_imports,
        )
        if not recipe.evaluation.games:
            raise InputError("evaluation.games must be 1 or more: a sweep compares those scores")
        self._recipe = _with_curve(recipe, layers)
        self.game, self.size = make_game(recipe.game, recipe.rules), len(config.seeds)
        agents = [*recipe.opponents, recipe.evaluation.opponent, *recipe.evaluation.anchors]
        for agent in agents:
            add_to_bundle(agent, self.bundle, self.allow_imports)
        with self.bundle.unpacked():
            Lineup(self.game, [load(agent) for agent in agents], 1)
        agents = recipe.sources() + ([recipe.init] if recipe.init else [])
        weights = [self.bundle.identity(each) for each in agents if each in self.bundle.weights]
        code = [digest(import_factory(x)) for x in agents if source_of(x).kind is Kind.IMPORT]
        if (design := recipe.design()).name not in SCORERS:
            code += [_tried(design, self.game, self.bundle)]
        content = [config.base, self.case.settings]
        self._folder = folder_name(self.case.name, [*content, weights + code])
        self._folder_in_format_1 = folder_name(self.case.name, [*content, weights])

    def _runs(self, out: Path) -> Iterator[tuple[int, Path]]:
        return ((seed, out / "runs" / self._folder / f"seed-{seed}") for seed in self.config.seeds)

    def _result_file(self, out: Path, seed: int) -> Path:
        return out / "jobs" / self._folder / f"seed-{seed}.json"

    def jobs_left(self, out: Path) -> list[Job]:
        for part in (out / "runs", out / "jobs"):
            adopt(part / self._folder_in_format_1, part / self._folder)
        return [
            Job(
                f"{self.case.name}, seed {seed}",
                _train,
                self._recipe.model_dump() | {"seed": seed},
                self._result_file(out, seed),
                1,
                folder,
                LOGS,
            )
            for seed, folder in self._runs(out)
            if _finished(self._result_file(out, seed)) is None
        ]

    def summary(self, out: Path) -> dict[str, Any]:
        runs, curves, evaluations, exact = [], [], [], []
        for seed, folder in self._runs(out):
            if (result := _finished(self._result_file(out, seed))) is None:
                raise InputError(f"{self._result_file(out, seed)} is damaged")
            evaluations.append(final := result["evaluation"])
            curves.append(np.array(result["curve"], float))
            exact += [np.array(result["nash_conv"], float)] if result.get("nash_conv") else []
            runs.append(
                {"seed": seed, **{key: final[key] for key in ("score", "low", "high", "games")}}
                | {"steps": result["steps"], "folder": folder.relative_to(out).as_posix()}
                | ({"nash_conv": result["nash_conv"][-1][1]} if result.get("nash_conv") else {})
            )
        scores = np.array([[run["score"], run["low"], run["high"]] for run in runs])
        by_seat = np.mean([each["by_seat"] for each in evaluations], axis=0).tolist()
        games = sum(each["games"] for each in evaluations)
        return {
            **_across(*scores.T),
            "mean": float(scores[:, 0].mean()),
            "fair_share": 1 / self.game.num_seats,
            "opponent": self._recipe.evaluation.opponent,
            "runs": runs,
            "curve": _mean_curve(curves),
            **({"nash_conv": _exact_curve(exact)} if exact else {}),
            "seats": [
                {"seat": seat, "name": self.game.seat_name(seat), "share": share}
                for seat, share in enumerate(by_seat)
            ],
            "endings": [
                {"ending": name, "share": count / games}
                for name in self.game.endings
                if (count := sum(each["endings"].get(name, 0) for each in evaluations))
            ],
        }


def _tried(design: Design, game: Game, bundle: Bundle) -> str | None:
    """Refuse a bad network before any case has run. Returns its class's identity."""
    from hiddenranks.agents.networks import building, contract, runner

    with seeded_globals(0):
        network = building.build(design)
        runner.try_out(network, game, Encoder(game, contract.observation_of(network)))
    if ":" in design.name:
        bundle.add_class(design.name)
    return digest(type(network))


def _with_curve(recipe: Recipe, layers: list[dict[str, Any]]) -> Recipe:
    """The final opponent is met along the way too, first among the anchors."""
    final = recipe.evaluation
    changes: dict[str, Any] = {"anchors": [*dict.fromkeys([final.opponent, *final.anchors])]}
    if not any("anchor_every" in lower_keys(each.get("evaluation", {})) for each in layers):
        steps = recipe.steps or 2_000_000 * (recipe.minutes or 1)  # A laptop's usual pace.
        changes["anchor_every"] = max(int(steps // _CURVE_POINTS), 1)
    values = recipe.model_dump()
    return Recipe.parse(values | {"evaluation": values["evaluation"] | changes})


def _train(values: dict[str, Any], folder: Path) -> bytes:
    from hiddenranks.train.runs.api import train_or_resume

    recipe = Recipe.parse(values)
    result = train_or_resume(recipe, folder, Bundle(), allow_imports=False, progress=False)
    assert result.evaluation is not None
    curve = [
        [row[key] for key in ("steps", "score", "low", "high")]
        for row in result.anchors
        if row["anchor"] == recipe.evaluation.opponent
    ]
    kept = {"steps": result.steps, "evaluation": result.evaluation.as_dict(), "curve": curve}
    if result.nash_conv:
        kept["nash_conv"] = [[row["steps"], row["nash_conv"]] for row in result.nash_conv]
    return json.dumps({"format": FORMAT, **kept}).encode()


def _finished(path: Path) -> dict[str, Any] | None:
    """None for a result that is missing or damaged: the run's folder gives it again."""
    try:
        result = files.parse_json(files.read_text(path, None))
        final, curve = result["evaluation"], np.array(result["curve"], float)
        numbers = [result["steps"], *(final[key] for key in ("score", "low", "high", "games"))]
        numbers += [*final["by_seat"], *final["endings"].values(), *curve.ravel()]
        numbers += [steps + value for steps, value in result.get("nash_conv", [])]
        whole = result["format"] == FORMAT and curve.shape[1] == 4 and np.isfinite(numbers).all()
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    return dict(result) if whole else None


def _across(scores: Any, lows: Any, highs: Any) -> dict[str, float | None]:
    return dict(
        zip(("score", "low", "high"), across_seeds(scores, (highs - lows) / 2), strict=True)
    )


def _mean_curve(curves: list[Any]) -> list[dict[str, Any]]:
    """At the shortest run's steps: a budget in minutes gives each seed its own."""
    steps = min(curves, key=lambda curve: curve[-1, 0])[:, 0]
    points = np.array(
        [[np.interp(steps, curve[:, 0], column) for column in curve.T[1:]] for curve in curves]
    )
    return [{"steps": int(at), **_across(*points[:, :, index].T)} for index, at in enumerate(steps)]


def _exact_curve(curves: list[Any]) -> list[dict[str, Any]]:
    """The mean across seeds, and the lowest and highest. No games were sampled."""
    steps = min(curves, key=lambda curve: curve[-1, 0])[:, 0]
    points = np.array([np.interp(steps, *curve.T) for curve in curves]).T
    return [
        {
            "steps": int(at),
            "nash_conv": float(x.mean()),
            "low": float(x.min()),
            "high": float(x.max()),
        }
        for at, x in zip(steps, points, strict=True)
    ]
