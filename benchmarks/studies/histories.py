"""Alerts in worlds with seasons, clusters and second incidents: `python -m benchmarks.studies.histories`.

Name some of the tables in `main` to make only those. Every world has a baseline of twelve months.
"""

import sys
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl
from fairdrift.pipeline.simulate.world import Change, World

from .alerts import STORIES, false_alerts, replay
from .common import in_parallel, print_table

BASELINE = 12
BLACK = {"race": "Black"}
LIVED_IN = World(2500, season=0.4, wobble=0.05, subgroup_wobble=0.05, cluster=2, uneven=0.5)
# The limit at which the plain scan opens an alert in about 2% of unchanged months.
SCAN_LIMIT = 3.6


def seeded(world: World, months: int, runs: int, *changes: Change) -> list[World]:
    return [replace(world, periods=BASELINE + months, changes=changes, seed=5000 + seed) for seed in range(runs)]


def months_to_alert(world: World) -> float:
    """From the world's last change to the first alert on its slice that concerns it, or the months watched and one."""
    change = world.changes[-1]
    cube, incidents = replay(world, BASELINE)
    name = "".join(change.where.values()) or "(all)"
    own = (one for one in incidents if cube.slices[one.row].subgroup == name)
    months = (cube.timeline.starts.index(one.opened) - change.start + 1 for one in own)
    return min((month for month in months if month > 0), default=world.periods - change.start + 1)


def months_by_the_scan(world: World) -> float:
    """The same by observed less expected, less the rest's and the baseline's, from every start in twelve months."""
    change = world.changes[-1]
    ((column, name),) = change.where.items()
    risk = pl.col("risk")
    sums = (pl.col("died") - risk).sum(), (risk * (1 - risk)).sum().alias("variance")
    by_side = [rows.group_by(side=pl.col(column) == name).agg(sums).sort("side") for rows in world.by_period()]
    # By [month, side, sum].
    months = np.array([sides.drop("side").to_numpy() for sides in by_side])

    def gap(first: int, end: int) -> tuple[float, float]:
        excess, variance = months[first:end].sum(0).T
        return np.diff(excess / variance).item(), (1 / variance).sum()

    before, its_variance = gap(0, BASELINE)
    for end in range(change.start + 1, world.periods + 1):
        gaps = (gap(first, end) for first in range(max(BASELINE, end - 12), end))
        if any(abs(now - before) > SCAN_LIMIT * np.sqrt(variance + its_variance) for now, variance in gaps):
            return end - change.start
    return world.periods - change.start + 1


def alerts_on_the_change(world: World) -> tuple[int, bool]:
    """How many alerts opened from the first change on, and whether the first on its slice resolved."""
    change = world.changes[0]
    cube, incidents = replay(world, BASELINE)
    since = [one for one in incidents if cube.timeline.starts.index(one.opened) >= change.start]
    name = "".join(change.where.values()) or "(all)"
    own = [one for one in since if cube.slices[one.row].subgroup == name]
    return len(since), bool(own and own[0].resolved)


def unchanged() -> None:
    worlds = {
        "Steady": World(2500),
        "Seasons of 0.4": World(2500, season=0.4),
        "Seasons of 0.4, at 20,000 cases": World(20_000, season=0.4),
        "A trend of 0.02 a year": World(2500, trend=0.02),
        "Three rows a case": World(2500, cluster=3),
        "Uneven volumes": World(2500, uneven=0.8),
        "Everyone's risk wobbles by 0.2": World(2500, wobble=0.2),
        "Seasons, wobble, two rows a case and uneven volumes": LIVED_IN,
    }
    rows = []
    for name, world in worlds.items():
        cases = [(each, BASELINE, False) for each in seeded(world, 24, 40)]
        months, opened, _ = np.sum(in_parallel(false_alerts, cases), 0)
        rows.append([name, f"{opened / months:.1%}"])
    print_table(["Unchanged, 960 months each", "Months that open an alert"], rows)


def mean_months(work: Callable[[World], float], worlds: list[World]) -> float:
    return float(np.mean(in_parallel(work, [(world,) for world in worlds])))


def against_the_scan() -> None:
    rows = []
    for name, share in (("Black", "20%"), ("Asian", "6%")):
        worlds = seeded(World(2500), 15, 60, Change("outcomes_moved", BASELINE + 3, where={"race": name}))
        ours, scan = (mean_months(work, worlds) for work in (months_to_alert, months_by_the_scan))
        rows.append([share, f"{ours:.2f}", f"{scan:.2f}", f"{ours / scan:.2f}"])
    print_table(["Outcomes move in a subgroup of", "Mean months", "By the scan", "Ratio"], rows)


def seasonal_step() -> None:
    rows = []
    for name, where in (("Everyone", {}), ("A subgroup of 20%", BLACK)):
        steps = [Change("risk_profile", BASELINE + seed % 12, where=where, size=0.35) for seed in range(36)]
        worlds = [
            World(2500, step.start + 6, changes=[step], season=0.4, seed=6000 + seed) for seed, step in enumerate(steps)
        ]
        months = np.array(in_parallel(months_to_alert, [(world,) for world in worlds]))
        rows.append([name, f"{np.mean(months == 1):.0%}", f"{np.mean(months <= 3):.0%}"])
    print_table(["A step of 0.35 under seasons of 0.4", "Found in its first month", "Within three"], rows)


def second_incidents() -> None:
    rows = []
    for name, first, second in (
        ("Outcomes, then scores, in one subgroup", Change("outcomes_moved", 13, where=BLACK), ("scores_moved", BLACK)),
        ("Scores, then outcomes, in one subgroup", Change("scores_moved", 13, where=BLACK), ("outcomes_moved", BLACK)),
        ("Scores twice, in one subgroup", Change("scores_moved", 13, where=BLACK), ("scores_moved", BLACK)),
        ("Everyone's outcomes, then their scores", Change("outcomes_moved", 13), ("scores_moved", {})),
        ("Everyone's risk, then a subgroup's scores", Change("risk_profile", 13), ("scores_moved", BLACK)),
    ):
        later = Change(second[0], 21, where=second[1])
        alone, after = (
            mean_months(months_to_alert, seeded(World(2500), 18, 30, *changes)) for changes in ([later], [first, later])
        )
        rows.append([name, f"{alone:.2f}", f"{after:.2f}"])
    print_table(["Mean months to find the later change", "Alone", "With the first still open"], rows)


def lasting_changes() -> None:
    rows = []
    for name, world, where, ramp in (
        ("A subgroup of 20%", World(2500), BLACK, 1),
        ("A subgroup of 6%", World(2500), {"race": "Asian"}, 1),
        ("Everyone", World(2500), {}, 1),
        ("A subgroup of 20%, over 12 months", World(2500), BLACK, 12),
        ("A subgroup of 20%, with seasons and the rest", LIVED_IN, BLACK, 1),
    ):
        worlds = [
            replace(each, changes=[Change(STORIES[number % len(STORIES)], BASELINE + 1, where=where, ramp=ramp)])
            for number, each in enumerate(seeded(world, 24, 50))
        ]
        alerts, resolved = np.array(in_parallel(alerts_on_the_change, [(each,) for each in worlds])).T
        rows.append([name, f"{np.mean(alerts > 0):.0%}", f"{alerts.mean():.1f}", f"{np.mean(resolved):.0%}"])
    print_table(["A change that lasts two years, in", "Any alert", "Mean alerts", "Resolved"], rows)


def main() -> None:
    for table in (unchanged, against_the_scan, seasonal_step, second_incidents, lasting_changes):
        if table.__name__ in sys.argv or len(sys.argv) == 1:
            table()


if __name__ == "__main__":
    main()
