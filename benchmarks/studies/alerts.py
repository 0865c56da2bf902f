"""False alerts, power and recovery: `python -m benchmarks.studies.alerts`."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from fairdrift.pipeline.alert.detect import Detector
from fairdrift.pipeline.alert.detectable import detectable_table
from fairdrift.pipeline.alert.evidence import Evidence
from fairdrift.pipeline.alert.incidents import Incident
from fairdrift.pipeline.alert.replay import Replay
from fairdrift.pipeline.cube.cube import Cube
from fairdrift.pipeline.cube.slices import Slice
from fairdrift.pipeline.simulate.world import Change, StoryName, World
from fairdrift.pipeline.stats.arrays import allow_nan
from fairdrift.pipeline.tables.blocks import table_of
from fairdrift.schemas.metrics import WATCHED
from scipy.optimize import brentq
from scipy.special import expit, logit

from .common import counted, in_parallel, print_table, settings_for

STORIES: tuple[StoryName, ...] = ("prevalence", "risk_profile", "negatives", "outcomes_moved", "scores_moved")
SUBGROUPS = {"Black": "20%", "Other": "4%"}
CROSSED = {"intersections": [["sex", "race"]]}
# 2,500 cases and about 200 deaths a month.
HOSPITAL = World(2500, mean=-3.0)


@allow_nan()
def replay(
    world: World, baseline: int, threshold: float = 0.3, columns: dict[str, Any] | None = None
) -> tuple[Cube, list[Incident]]:
    cube = counted(world, settings_for(world, baseline, threshold, columns=columns or {})).cubes[0]
    return cube, Replay(cube, cube.timeline.final).incidents


def false_alerts(world: World, baseline: int, crossed: bool) -> tuple[int, int, int]:
    """Months watched, months that opened any alert, and months that opened a fairness alert."""
    cube, incidents = replay(world, baseline, columns=CROSSED if crossed else None)
    return (
        world.periods - baseline,
        len({incident.opened for incident in incidents}),
        len({incident.opened for incident in incidents if not cube.slices.is_total[incident.row]}),
    )


def detection(world: World, change: Change, threshold: float) -> tuple[float, bool, float]:
    """Months until an alert on the right slice, whether it was the only one, and months until it resolved."""
    cube, incidents = replay(replace(world, changes=[change]), 6, threshold)
    wanted = Slice(*next(iter(change.where.items()))) if change.where else cube.slices[cube.slices.whole]
    month = {start: number for number, start in enumerate(cube.timeline.starts)}
    since = [incident for incident in incidents if incident.last >= change.start]
    right = [incident for incident in since if cube.slices[incident.row] == wanted]
    if not right:
        return np.inf, False, np.nan
    resolved = month[right[0].resolved] - change.stop + 1 if right[0].resolved else np.inf
    return max(month[right[0].opened] - change.start + 1, 1), len(since) == 1, resolved


@allow_nan()
def power_at_published_size(subgroup: str, metric: str, seed: int) -> tuple[float, bool, bool]:
    """Make the change that `detectable` states for three months: is its own test passed, and any alert opened?"""
    world, where = replace(HOSPITAL, periods=9, seed=seed), {"race": subgroup}
    cube = counted(replace(world, periods=6), settings_for(world, 6, 0.15)).cubes[0]
    detector = Detector(cube, cut=0)
    table = table_of("detectable", list(detectable_table(detector, detector.excess_before(6))))
    size = table.filter(subgroup=subgroup, metric=metric, span="last_3")[
        "smallest_rise" if metric == "prevalence" else "smallest_fall"
    ][0]
    if size is None:
        return np.nan, False, False
    z = logit(replace(world, cases=400_000).period(0).filter(race=subgroup)["risk"].to_numpy())

    def figure(shift: float) -> float:
        return (
            expit(z + shift).mean() if metric == "prevalence" else np.average(z - shift > logit(0.15), weights=expit(z))
        )

    shift = brentq(lambda s: abs(figure(s) - figure(0)) - min(size, 0.999 * figure(0) if metric == "tpr" else 1), 0, 12)
    change = (
        Change("outcomes_moved", 6, where=where, size=shift)
        if metric == "prevalence"
        else Change("scores_moved", 6, where=where, size=-shift)
    )
    cube, incidents = replay(replace(world, changes=[change]), 6, 0.15)
    row = cube.slices.index(Slice("race", subgroup))
    detector = Detector(cube, cut=0)
    evidence = Evidence.of(detector, detector.excess_before(8), [(6, 7, 8)], outcomes=True)
    passed = evidence.contrasts().signal[row, 0, WATCHED.index(metric)]
    return size, bool(passed), any(incident.row == row for incident in incidents)


def false_alert_table() -> None:
    def row(label: str, world: World, runs: int, fairness_only: bool = False) -> list[str]:
        cells = []
        for baseline, crossed in product((3, 6), (False, True)):
            worlds = [
                replace(world, periods=baseline + world.periods, seed=seed + 100 * baseline + 1000 * crossed)
                for seed in range(runs)
            ]
            months, *opened = np.sum(in_parallel(false_alerts, [(each, baseline, crossed) for each in worlds]), 0)
            cells.append(f"{opened[fairness_only] / months:.1%}")
        return [label, f"{runs * world.periods:,}", *cells]

    print_table(
        [
            "Cases a month",
            "Months per cell",
            "3 baseline months",
            "With intersections",
            "6 baseline months",
            "With intersections",
        ],
        [
            *(
                row(f"{cases:,}", World(cases, 24), runs)
                for cases, runs in ((500, 40), (2500, 40), (10_000, 40), (100_000, 6))
            ),
            row("1,000,000", World(1_000_000, 12), 2),
            row("10,000; everyone's risk wobbles", World(10_000, 24, wobble=0.2), 25, True),
            row("200,000; everyone's risk wobbles", World(200_000, 12, wobble=0.2), 5, True),
            row("10,000; each subgroup's risk wobbles", World(10_000, 24, subgroup_wobble=0.1), 25, True),
        ],
    )


def power_table(world: World, threshold: float, runs: int) -> None:
    def cells(change: Change) -> list[str]:
        months, alone, _ = np.array(
            in_parallel(detection, [(replace(world, seed=seed), change, threshold) for seed in range(runs)])
        ).T
        median = np.median(months)
        return [
            f"{np.mean(months == 1):.0%}",
            f"{median:g}" if np.isfinite(median) else f"over {world.periods - change.start}",
            f"{alone.mean():.0%}",
        ]

    changes = {story: Change(story, 7) for story in STORIES} | {
        "scores_moved, over 12 months": Change("scores_moved", 7, ramp=12)
    }
    header = [
        f"{share}: {what}"
        for share in SUBGROUPS.values()
        for what in ("first month", "median months", "one right alert")
    ]
    print_table(
        ["Change", *header],
        (
            [name, *(c for s in SUBGROUPS for c in cells(replace(change, where={"race": s})))]
            for name, change in changes.items()
        ),
    )


def main() -> None:
    false_alert_table()
    power_table(World(10_000, 16), 0.3, 40)
    power_table(replace(HOSPITAL, periods=19), 0.15, 24)
    episodes = [
        (World(10_000, 18, seed=seed), Change(story, 7, 11, {"race": "Black"}), 0.3)
        for seed, story in enumerate(STORIES * 12)
    ]
    _, alone, resolved = np.array(in_parallel(detection, episodes)).T
    print(
        f"After a four-month episode: resolved within three months {np.mean(resolved <= 3):.0%}; "
        f"one alert in all {alone.mean():.0%}.\n"
    )
    rows = []
    for subgroup, metric in (("Black", "prevalence"), ("Black", "tpr"), ("Other", "prevalence")):
        size, passed, opened = np.array(
            in_parallel(power_at_published_size, [(subgroup, metric, seed) for seed in range(150)])
        ).T
        stated = np.isfinite(size)
        rows.append(
            [
                SUBGROUPS[subgroup],
                metric,
                f"{100 * size[stated].mean():.1f} points",
                f"{passed[stated].mean():.0%}",
                f"{opened[stated].mean():.0%}",
            ]
        )
    print_table(["Subgroup", "Metric", "Published change", "Found by that metric's test", "Found by any"], rows)


if __name__ == "__main__":
    main()
