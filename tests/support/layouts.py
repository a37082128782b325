"""The docs' observation tables. Run this file to print them."""

from hiddenranks.envs.junqi.observations import features as junqi_features
from hiddenranks.envs.junqi.observations import planes as junqi_planes
from hiddenranks.envs.junqi.observations import summary as junqi_summary
from hiddenranks.envs.republic import features as republic_features
from hiddenranks.envs.republic import planes as republic_planes
from hiddenranks.envs.republic.secrets import Secret

LAYOUTS = {
    "republic": [
        republic_planes.Plane,
        republic_features.Feature,
        republic_features.Summary,
        Secret,
    ],
    "junqi": [
        junqi_planes.Plane,
        junqi_planes.Ledger,
        junqi_features.Feature,
        junqi_summary.Summary,
    ],
}


def table(layout):
    lines = ["| index | name | meaning |", "|---|---|---|"]
    for part in layout:
        span = f"{part.value}" if part.size == 1 else f"{part.value} to {part + part.size - 1}"
        lines.append(f"| {span} | {part.name.lower()} | {part.meaning.replace('*', '†')} |")
    return "\n".join(lines)


if __name__ == "__main__":
    for layouts in LAYOUTS.values():
        print(*map(table, layouts), sep="\n\n", end="\n\n")
