"""The cases of a sweep that trains: a run for each seed, summarised across them."""

import dataclasses
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hiddenranks import _upgrade
from hiddenranks._common import files
from hiddenranks._common.errors import InputError
from hiddenranks._common.folders import FORMAT, folder_name
from hiddenranks._common.seeding import seeded_globals
from hiddenranks._common.settings import lower_keys
from hiddenranks._jobs.job import Job
from hiddenranks._jobs.runner import Backend
from hiddenranks.agents.identity import digest, identity
from hiddenranks.agents.loading import player_for
from hiddenranks.agents.networks.weights import Design
from hiddenranks.agents.spec import Factory, Parser, Spec, Stored, without_search
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.game import Game
from hiddenranks.envs.registry import make_game
from hiddenranks.eval.stats.intervals import across_seeds
from hiddenranks.train.plan import RunPlan
from hiddenranks.train.recipe.loading import recipe_in
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.recipe.source import Source
from hiddenranks.train.runs.folder import LOGS
from hiddenranks.train.runs.starting import plan_from
from hiddenranks.train.sweeps.config import Case, SweepConfig

_CURVE_POINTS = 10


class TrainedCase:
    """Its folder is named for its settings, and for the weights and code that they name."""

    unit = "runs"

    def __init__(self, case: Case, config: SweepConfig, parser: Parser, source: Source) -> None:
        self.case = case
        self.config = config
        layers = [config.base, *case.layers]
        plan = plan_from(lambda more: recipe_in(source, [*layers, *more]), parser)
        recipe = plan.recipe
        if not recipe.evaluation.games:
            raise InputError("evaluation.games must be 1 or more: a sweep compares those scores")
        self._plan = dataclasses.replace(plan, recipe=_with_curve(recipe, layers))
        self.game = make_game(recipe.game, recipe.rules)
        self.size = len(config.seeds)

        for spec in plan.agents.values():  # Refuse a bad one before any case has run.
            player_for(spec, self.game, recipe.seed)
        network = None if plan.design.is_scorer else _tried(plan.design, self.game)
        names = [*recipe.agents(), *([recipe.init] if recipe.init else [])]
        specs = [without_search(parser.parse(name)) for name in names]
        content: list[Any] = [config.base, case.settings]
        if plan.algorithm:
            content.append(digest(plan.algorithm.load()))
        if plan.starts:
            content.append(plan.starts)
        weights, code = _identities(specs, network, earlier=False)
        self._folder = folder_name(case.name, [*content, weights + code])
        self._earlier_folders = [
            folder_name(case.name, [*content, known])
            for known in _upgrade.earlier_sweep_contents(*_identities(specs, network, earlier=True))
        ]

    def backend_for(self, wanted: Backend) -> Backend:
        return wanted

    def context(self) -> Mapping[str, RunPlan]:
        """What its jobs need, by their folder's name."""
        return {self._folder: self._plan}

    def _runs(self, out: Path) -> Iterator[tuple[int, Path]]:
        return ((seed, out / "runs" / self._folder / f"seed-{seed}") for seed in self.config.seeds)

    def _result_file(self, out: Path, seed: int) -> Path:
        return out / "jobs" / self._folder / f"seed-{seed}.json"

    def jobs_left(self, out: Path) -> list[Job]:
        for part in (out / "runs", out / "jobs"):
            earlier = [part / name for name in self._earlier_folders]
            _upgrade.adopt_folder(earlier, part / self._folder)
        recipe = self._plan.recipe
        return [
            Job(
                name=f"{self.case.name}, seed {seed}",
                work=_train,
                argument=(self._folder, seed),
                result=self._result_file(out, seed),
                size=1,
                folder=folder,
                logs=LOGS,
                cards=recipe.num_workers if recipe.wants_card else 0,
            )
            for seed, folder in self._runs(out)
            if _finished(self._result_file(out, seed)) is None
        ]

    def summary(self, out: Path) -> dict[str, Any]:
        runs = []
        curves = []
        evaluations = []
        exact = []
        run_curves: list[dict[str, Any]] = []
        for seed, folder in self._runs(out):
            if (result := _finished(self._result_file(out, seed))) is None:
                raise InputError(f"{self._result_file(out, seed)} is damaged")
            evaluations.append(final := result["evaluation"])
            curves.append(np.array(result["curve"], float))
            exact += [np.array(result["nash_conv"], float)] if result.get("nash_conv") else []
            run_curves += _points(seed, result)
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
            "opponent": self._plan.recipe.evaluation.opponent,
            "runs": runs,
            "curve": _mean_curve(curves),
            "run_curves": run_curves,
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


def _tried(design: Design, game: Game) -> type:
    """Refuse a bad network before any case has run. Returns its class."""
    from hiddenranks.agents.networks import building, contract, runner

    with seeded_globals(0):
        network = building.build(design)
        runner.try_out(network, game, Encoder(game, contract.observation_of(network)))
    return type(network)


def _identities(
    specs: Sequence[Spec], network: type | None, earlier: bool
) -> tuple[list[str | None], list[str | None]]:
    """Those of the weights that a case names, and those of its code."""
    weights = [identity(spec, earlier=earlier) for spec in specs if isinstance(spec, Stored)]
    classes = [spec.code.load() for spec in specs if isinstance(spec, Factory)]
    classes += [] if network is None else [network]
    return weights, [digest(each, earlier=earlier) for each in classes]


def _with_curve(recipe: Recipe, layers: list[dict[str, Any]]) -> Recipe:
    """The final opponent is met along the way too, first among the anchors."""
    final = recipe.evaluation
    changes: dict[str, Any] = {"anchors": [*dict.fromkeys([final.opponent, *final.anchors])]}
    if not any("anchor_every" in lower_keys(each.get("evaluation", {})) for each in layers):
        steps = recipe.steps or 2_000_000 * (recipe.minutes or 1)  # A laptop's usual pace.
        changes["anchor_every"] = max(int(steps // _CURVE_POINTS), 1)
    values = recipe.model_dump()
    return Recipe.parse(values | {"evaluation": values["evaluation"] | changes})


def _train(plans: Mapping[str, RunPlan], job: tuple[str, int], folder: Path) -> bytes:
    from hiddenranks.train.runs.api import start_or_resume

    name, seed = job
    recipe = plans[name].recipe
    result = start_or_resume(plans[name].with_values(seed=seed), folder, progress=False)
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
        final = result["evaluation"]
        curve = np.array(result["curve"], float)
        numbers = [result["steps"], *(final[key] for key in ("score", "low", "high", "games"))]
        numbers += [*final["by_seat"], *final["endings"].values(), *curve.ravel()]
        numbers += [steps + value for steps, value in result.get("nash_conv", [])]
        whole = result["format"] == FORMAT and curve.shape[1] == 4 and np.isfinite(numbers).all()
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    return dict(result) if whole else None


def _points(seed: int, result: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """One run's curve, as it was measured."""
    exact = dict(result.get("nash_conv", []))
    for steps, score, low, high in result["curve"]:
        point = {"seed": seed, "steps": steps, "score": score, "low": low, "high": high}
        yield point | ({"nash_conv": exact[steps]} if steps in exact else {})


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
