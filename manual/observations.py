"""The tables of the observations, from the layouts that the encoders fill."""

from hiddenranks.envs.junqi.observations import features as junqi_features
from hiddenranks.envs.junqi.observations import planes as junqi_planes
from hiddenranks.envs.junqi.observations import summary as junqi_summary
from hiddenranks.envs.junqi.observations.v1 import features as junqi_v1
from hiddenranks.envs.junqi.observations.v1 import summary as junqi_v1_summary
from hiddenranks.envs.junqi.observations.v1.deployment import Surroundings
from hiddenranks.envs.junqi.observations.v2 import features as junqi_v2
from hiddenranks.envs.junqi.observations.v2.raids import Threat
from hiddenranks.envs.layout import Layout
from hiddenranks.envs.republic.observations import features as republic_features
from hiddenranks.envs.republic.observations import planes as republic_planes
from hiddenranks.envs.republic.observations.secrets import Secret
from hiddenranks.envs.republic.observations.v1 import features as republic_v1
from hiddenranks.envs.republic.observations.v1.prospects import Prospect
from hiddenranks.envs.republic.observations.v1.replies import Reply
from hiddenranks.envs.republic.observations.v1.standings import Standing
from hiddenranks.envs.republic.observations.v2 import features as republic_v2
from hiddenranks.envs.republic.observations.v2.record import Votes

LAYOUTS: dict[str, type[Layout]] = {
    "republic-planes": republic_planes.Plane,
    "republic-features": republic_features.Feature,
    "republic-summary": republic_features.Summary,
    "republic-features-v1": republic_v1.Feature,
    "republic-prospect": Prospect,
    "republic-reply": Reply,
    "republic-summary-v1": republic_v1.Summary,
    "republic-standings": Standing,
    "republic-features-v2": republic_v2.Feature,
    "republic-summary-v2": republic_v2.Summary,
    "republic-votes": Votes,
    "republic-secrets": Secret,
    "junqi-planes": junqi_planes.Plane,
    "junqi-ledger": junqi_planes.Ledger,
    "junqi-features": junqi_features.Feature,
    "junqi-summary": junqi_summary.Summary,
    "junqi-features-v1": junqi_v1.Feature,
    "junqi-surroundings": Surroundings,
    "junqi-summary-v1": junqi_v1_summary.Summary,
    "junqi-features-v2": junqi_v2.Feature,
    "junqi-stance": junqi_v2.Stance,
    "junqi-answer": junqi_v2.Answer,
    "junqi-summary-v2": junqi_v2.Summary,
    "junqi-threat": Threat,
}
# A later version's layout holds only what it adds, and comes after the earlier one in the array.
_AFTER: dict[type[Layout], type[Layout]] = {
    republic_v1.Feature: republic_features.Feature,
    republic_v1.Summary: republic_features.Summary,
    junqi_v1.Feature: junqi_features.Feature,
    junqi_v1_summary.Summary: junqi_summary.Summary,
    republic_v2.Feature: republic_v1.Feature,
    republic_v2.Summary: republic_v1.Summary,
    junqi_v2.Feature: junqi_v1.Feature,
    junqi_v2.Summary: junqi_v1_summary.Summary,
}


def passages() -> dict[str, str]:
    return {name: _table(layout) for name, layout in LAYOUTS.items()}


def _start_of(layout: type[Layout]) -> int:
    if layout not in _AFTER:
        return 0
    earlier = _AFTER[layout]
    return _start_of(earlier) + earlier.width()


def _table(layout: type[Layout]) -> str:
    lines = ["| index | name | meaning |", "|---|---|---|"]
    for part in layout:
        first = _start_of(layout) + part
        span = f"{first}" if part.size == 1 else f"{first} to {first + part.size - 1}"
        meaning = part.meaning.replace("*", "†")  # Markdown would take a star for emphasis.
        lines.append(f"| {span} | {part.name.lower()} | {meaning} |")
    return "\n".join(lines)
