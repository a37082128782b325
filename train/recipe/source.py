"""Where a recipe's values came from, which decides what its paths mean and what it may import."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hiddenranks._common.errors import folded, user_path
from hiddenranks._common.settings import lower_keys
from hiddenranks.agents.spec import Name, require_trust
from hiddenranks.train.recipe.algorithms import SUPERVISED, algorithm_name
from hiddenranks.train.recipe.layers import class_section, opponents_table


@dataclasses.dataclass(frozen=True)
class Source:
    """A file, or by default the caller."""

    folder: Path = Path()  # where its paths start from
    trusted: bool = True  # whether it may name classes
    typed: frozenset[str] = frozenset()  # texts among its values that the caller has set itself

    def agent(self, name: str) -> str:
        """A spelling that means the same anywhere."""
        source = self._of(name)
        return Name.of(name).seen_from(source.folder, source.trusted)

    def locate(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Valid values, with each agent and file named as it is from anywhere."""
        values = dict(values)
        if values.get("init"):
            values["init"] = self.agent(values["init"])
        if values.get("starts"):
            values["starts"] = self._file(values["starts"])
        self._require_trust("network", class_section("network", values.get("network", {})))
        if "algorithm" in values:
            values["algorithm"] = self._algorithm(class_section("algorithm", values["algorithm"]))
        if "opponents" in values:
            values["opponents"] = self._agents(opponents_table(values["opponents"]))
        evaluation = values["evaluation"] = lower_keys(values.get("evaluation", {}))
        if "opponent" in evaluation:
            evaluation["opponent"] = self.agent(evaluation["opponent"])
        if "anchors" in evaluation:
            evaluation["anchors"] = [self.agent(anchor) for anchor in evaluation["anchors"]]
        return values

    def _agents(self, weights: Mapping[str, float]) -> dict[str, float]:
        located: dict[str, float] = {}
        for name, weight in weights.items():
            agent = self.agent(name)
            # The weights of an algorithm that has no class yet have not been checked.
            located[agent] = located[agent] + weight if agent in located else weight
        return located

    def _algorithm(self, section: dict[str, Any]) -> dict[str, Any]:
        if "class" in section:
            section["class"] = algorithm_name(section["class"])
        self._require_trust("algorithm", section)
        if section.get("class") not in (None, *SUPERVISED):
            return section
        # Without a class too, since a later layer may choose one that takes these options.
        locators = {"teacher": self.agent, "records": self._file}
        options = section["options"]
        for key, value in options.items():
            if folded(key) in locators and isinstance(value, str):
                options[key] = locators[folded(key)](value)
            elif folded(key) == "teacher" and isinstance(value, Mapping):
                options[key] = self._agents(value)
        return section

    def _require_trust(self, what: str, section: Mapping[str, Any]) -> None:
        name = section.get("class") or ""
        if ":" in name:
            require_trust(f"{what} {name}", self._of(name).trusted)

    def _file(self, path: str) -> str:
        if path.startswith("<"):  # It stands for an object of the caller's.
            return path
        return str((self._of(path).folder / user_path(path)).absolute())

    def _of(self, text: str) -> "Source":
        return Source() if text in self.typed else self
