"""The docs' observation tables. Run this file to print them."""

from hiddenranks.envs.junqi.observations import features as junqi_features
from hiddenranks.envs.junqi.observations import planes as junqi_planes
from hiddenranks.envs.junqi.observations import summary as junqi_summary
from hiddenranks.envs.junqi.observations.v1 import features as junqi_v1
from hiddenranks.envs.junqi.observations.v1.deployment import Surroundings
from hiddenranks.envs.republic.observations import features as republic_features
from hiddenranks.envs.republic.observations import planes as republic_planes
from hiddenranks.envs.republic.observations.secrets import Secret
from hiddenranks.envs.republic.observations.v1 import features as republic_v1
from hiddenranks.envs.republic.observations.v1.prospects import Prospect
from hiddenranks.envs.republic.observations.v1.replies import Reply
from hiddenranks.envs.republic.observations.v1.standings import Standing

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
    ],
}
AFTER = {
    republic_v1.Feature: republic_features.Feature,
    republic_v1.Summary: republic_features.Summary,
    junqi_v1.Feature: junqi_features.Feature,
    junqi_v1.Summary: junqi_summary.Summary,
}


def table(layout):
    lines = ["| index | name | meaning |", "|---|---|---|"]
    for part in layout:
        first = part + (AFTER[layout].width() if layout in AFTER else 0)
        span = f"{first}" if part.size == 1 else f"{first} to {first + part.size - 1}"
        lines.append(f"| {span} | {part.name.lower()} | {part.meaning.replace('*', '†')} |")
    return "\n".join(lines)


if __name__ == "__main__":
    for layouts in LAYOUTS.values():
        print(*map(table, layouts), sep="\n\n", end="\n\n")
