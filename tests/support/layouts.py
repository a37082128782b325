"""The docs' observation tables. Run this file to print them."""

from hiddenranks.envs.junqi.observations import features as junqi_features
from hiddenranks.envs.junqi.observations import planes as junqi_planes
from hiddenranks.envs.junqi.observations import summary as junqi_summary
from hiddenranks.envs.junqi.observations.v1 import features as junqi_v1
from hiddenranks.envs.junqi.observations.v1.deployment import Surroundings
from hiddenranks.envs.junqi.observations.v2 import features as junqi_v2
from hiddenranks.envs.junqi.observations.v2.raids import Threat
from hiddenranks.envs.republic.observations import features as republic_features
from hiddenranks.envs.republic.observations import planes as republic_planes
from hiddenranks.envs.republic.observations.secrets import Secret
from hiddenranks.envs.republic.observations.v1 import features as republic_v1
from hiddenranks.envs.republic.observations.v1.prospects import Prospect
from hiddenranks.envs.republic.observations.v1.replies import Reply
from hiddenranks.envs.republic.observations.v1.standings import Standing
from hiddenranks.envs.republic.observations.v2 import features as republic_v2
from hiddenranks.envs.republic.observations.v2.record import Votes

LAYOUTS = {
    "republic": [
        republic_planes.Plane,
        republic_features.Feature,
        republic_features.Summary,
        republic_v1.Feature,
        Prospect,
        Reply,
        republic_v1.Summary,
        Standing,
        republic_v2.Feature,
        republic_v2.Summary,
        Votes,
        Secret,
    ],
    "junqi": [
        junqi_planes.Plane,
        junqi_planes.Ledger,
        junqi_features.Feature,
        junqi_summary.Summary,
        junqi_v1.Feature,
        Surroundings,
        junqi_v1.Summary,
        junqi_v2.Feature,
        junqi_v2.Stance,
        junqi_v2.Answer,
        junqi_v2.Summary,
        Threat,
    ],
}
AFTER = {
    republic_v1.Feature: republic_features.Feature,
    republic_v1.Summary: republic_features.Summary,
    junqi_v1.Feature: junqi_features.Feature,
    junqi_v1.Summary: junqi_summary.Summary,
    republic_v2.Feature: republic_v1.Feature,
    republic_v2.Summary: republic_v1.Summary,
    junqi_v2.Feature: junqi_v1.Feature,
    junqi_v2.Summary: junqi_v1.Summary,
}


def start_of(layout):
    return start_of(AFTER[layout]) + AFTER[layout].width() if layout in AFTER else 0


def table(layout):
    lines = ["| index | name | meaning |", "|---|---|---|"]
    for part in layout:
        first = start_of(layout) + part
        span = f"{first}" if part.size == 1 else f"{first} to {first + part.size - 1}"
        lines.append(f"| {span} | {part.name.lower()} | {part.meaning.replace('*', '†')} |")
    return "\n".join(lines)


if __name__ == "__main__":
    for layouts in LAYOUTS.values():
        print(*map(table, layouts), sep="\n\n", end="\n\n")
