"""The cases of a sweep that only plays: the same agents under each set of rules."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hiddenranks import _upgrade
from hiddenranks._common.errors import InputError, brief
from hiddenranks._common.folders import folder_name
from hiddenranks._jobs.job import Job
from hiddenranks._jobs.runner import Backend
from hiddenranks.agents.networks.milestones import milestones_in
from hiddenranks.agents.spec import Parser
from hiddenranks.envs.registry import make_game
from hiddenranks.eval.tournaments import entrants
from hiddenranks.eval.tournaments.api import anchor_among
from hiddenranks.eval.tournaments.round_robin import Games, RoundRobin
from hiddenranks.train.recipe.layers import lay_rules_over
from hiddenranks.train.recipe.source import Source
from hiddenranks.train.sweeps.config import Case, SweepConfig


class PlayedCase:
    """Each seed is another set of deals, and all are pooled."""

    unit = "games"

    def __init__(self, case: Case, config: SweepConfig, parser: Parser, source: Source) -> None:
        play = config.play
        assert play is not None
        self.case = case
        self.game = make_game(config.game, _rules_of(case, config))
        agents = {name: source.agent(name) for name in play.agents}
        if len(agents) < len(play.agents):
            raise InputError("play.agents names an agent twice; one alone plays against itself")
        named = {_label(name, located): located for name, located in agents.items()}
        self._field = entrants.enter(self.game, named, parser, deterministic=play.deterministic)
        self._anchor = anchor_among(self._field, play.anchor)
        by_seed = [
            RoundRobin(self.game, self._field, play.games, seed, deterministic=play.deterministic)
            for seed in config.seeds
        ]
        self._round_robins = {folder_name(case.name, each.identity()): each for each in by_seed}
        self.size = sum(each.schedule.games for each in by_seed)

    def backend_for(self, wanted: Backend) -> Backend:
        return entrants.backend_for(self._field, wanted)

    def context(self) -> Mapping[str, RoundRobin]:
        """What its jobs need, by their folders' names."""
        return self._round_robins

    def jobs_left(self, out: Path) -> list[Job]:
        jobs = []
        for name, round_robin in self._round_robins.items():
            earlier = [out / "jobs" / each for each in self._earlier_names(round_robin)]
            _upgrade.adopt_folder(earlier, out / "jobs" / name)
            for job in round_robin.jobs_left(out / "jobs" / name):
                title = f"{self.case.name}, {job.name}"
                jobs.append(job._replace(name=title, work=_play, argument=(name, job.argument)))
        return jobs

    def _earlier_names(self, round_robin: RoundRobin) -> Iterator[str]:
        labels = [each.label for each in self._field]
        for identities in zip(*(each.earlier_identities for each in self._field), strict=True):
            agents = list(zip(labels, identities, strict=True))
            yield folder_name(self.case.name, round_robin.identity() | {"agents": agents})

    def summary(self, out: Path) -> dict[str, Any]:
        from hiddenranks.eval.tournaments.tally import Tally

        def results() -> Iterator[Games]:
            for name, round_robin in self._round_robins.items():
                yield from round_robin.results(out / "jobs" / name)

        first = next(iter(self._round_robins.values()))
        tally = Tally(first, results)
        rated = tally.of_the_agents(self._anchor) if len(first.field) > 1 else {}
        return {"fair_share": 1 / self.game.num_seats, **tally.of_the_game(), **rated}


def _play(round_robins: Mapping[str, RoundRobin], job: tuple[str, range]) -> bytes:
    name, span = job
    return round_robins[name].play(span)


def _rules_of(case: Case, config: SweepConfig) -> dict[str, Any]:
    rules: dict[str, Any] = {}
    for layer in (config.base, *case.layers):
        given = layer.get("rules", {})
        if not isinstance(given, dict):
            raise InputError(f"rules must be a table of options and values, not {brief(given)}")
        rules = lay_rules_over(config.game, rules, given)
    return rules


def _label(name: str, source: str) -> str:
    """As the file has it, so that no report holds this machine's folders."""
    if not Path(source).is_absolute():
        return source
    return str(Path(name).parent) if milestones_in(Path(source)) else name
