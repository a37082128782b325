"""The cases of a sweep that only plays: the same agents under each set of rules."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hiddenranks._common.errors import InputError, brief
from hiddenranks._common.folders import adopt, folder_name
from hiddenranks._jobs.job import Job
from hiddenranks.agents.bundle import Bundle
from hiddenranks.agents.networks.milestones import milestones_in
from hiddenranks.agents.sources import source_of
from hiddenranks.envs.registry import make_game
from hiddenranks.eval.tournaments import entrants
from hiddenranks.eval.tournaments.api import anchor_among
from hiddenranks.eval.tournaments.contest import Contest, Games
from hiddenranks.train.recipe.layers import lay_rules_over
from hiddenranks.train.sweeps.config import Case, SweepConfig


class PlayedCase:
    """Each seed is another set of deals, and all are pooled."""

    unit = "games"

    def __init__(
        self, case: Case, config: SweepConfig, bundle: Bundle, trusted: bool, allow_imports: bool
    ) -> None:
        assert config.play is not None
        self.case, play = case, config.play
        rules: dict[str, Any] = {}
        for layer in (config.base, *case.layers):
            if not isinstance(given := layer.get("rules", {}), dict):
                raise InputError(f"rules must be a table of options and values, not {brief(given)}")
            rules = lay_rules_over(config.game, rules, given)
        self.game = make_game(config.game, rules)
        agents = {name: source_of(name).seen_from(config.folder, trusted) for name in play.agents}
        if len(agents) < len(play.agents):
            raise InputError("play.agents names an agent twice; one alone plays against itself")
        named = {_label(name, source): source for name, source in agents.items()}
        field = entrants.enter(self.game, named, bundle, play.deterministic, allow_imports)
        self._anchor = anchor_among(field, play.anchor)
        contests = [
            Contest(self.game, field, play.games, seed, play.deterministic) for seed in config.seeds
        ]
        self._contests = {folder_name(case.name, each.identity()): each for each in contests}
        self._agents_in_format_1 = [[x.label, entrants.identity_in_format_1(x)] for x in field]
        self.size = sum(each.schedule.games for each in contests)

    def jobs_left(self, out: Path) -> list[Job]:
        for name, contest in self._contests.items():
            identity = contest.identity() | {"agents": self._agents_in_format_1}
            adopt(out / "jobs" / folder_name(self.case.name, identity), out / "jobs" / name)
        return [
            job._replace(name=f"{self.case.name}, {job.name}")
            for name, contest in self._contests.items()
            for job in contest.jobs_left(out / "jobs" / name)
        ]

    def summary(self, out: Path) -> dict[str, Any]:
        from hiddenranks.eval.tournaments.tally import Tally

        def results() -> Iterator[Games]:
            for name, contest in self._contests.items():
                yield from contest.results(out / "jobs" / name)

        first = next(iter(self._contests.values()))
        tally = Tally(first, results)
        rated = tally.of_the_agents(self._anchor) if len(first.field) > 1 else {}
        return {"fair_share": 1 / self.game.num_seats, **tally.of_the_game(), **rated}


def _label(name: str, source: str) -> str:
    """As the file has it, so that no report holds this machine's folders."""
    if not Path(source).is_absolute():
        return source
    return str(Path(name).parent) if milestones_in(Path(source)) else name
