"""How often the cause is right, and how good the estimates are: `python -m benchmarks.studies.causes`."""

from collections import Counter
from itertools import product

import numpy as np
from fairdrift.pipeline.cube.comparison import Comparison
from fairdrift.pipeline.simulate.world import Change, Shape, StoryName, World
from fairdrift.pipeline.stats.arrays import allow_nan
from fairdrift.pipeline.stats.causes import VERDICTS
from fairdrift.pipeline.stats.rates import rate_of
from fairdrift.schemas.metrics import ESTIMATED
from fairdrift.schemas.names import CAUSES
from scipy.special import expit

from .common import counted, in_parallel, mean_for, print_table, settings_for

BASELINE = 6
# Each scenario's changes with their usual sizes, and the right cause.
SCENARIOS: dict[str, tuple[dict[StoryName, float], str]] = {
    "no change": ({}, "stable"),
    "more ordinary negatives": ({"prevalence": 0.8}, "prevalence"),
    "risk profile moves": ({"risk_profile": -0.5}, "case_mix"),
    "a different sort of negative": ({"negatives": 0.5}, "case_mix"),
    "outcomes move": ({"outcomes_moved": 0.5}, "calibration"),
    "scores move": ({"scores_moved": -0.5}, "calibration"),
    "more negatives, and scores move": ({"prevalence": 0.8, "scores_moved": -0.5}, "mixed"),
    "other negatives, and scores move": ({"negatives": 0.5, "scores_moved": -0.5}, "mixed"),
    "an input is lost": ({"lost_input": 0.5}, "unclear"),
}
LOST = "an input is lost"
DOUBLE = [name for name, (stories, _) in SCENARIOS.items() if len(stories) == 2]
# No change, and the five single changes that have a cause of their own.
SINGLE = [name for name in SCENARIOS if name not in (*DOUBLE, LOST)]
# The scenarios in which each assumption of the estimates holds.
HOLDS = {
    "same_calibration": ("no change", "risk profile moves"),
    "same_classes": ("no change", "more ordinary negatives"),
}
# The threshold lies this many standard deviations above the mean log-odds.
THRESHOLD_Z = 0.75
# Shapes and spreads of log-odds. The method's constants were chosen on the first, and on no other here.
FAMILIAR: list[tuple[Shape, float]] = [("normal", 1.2)]
UNFAMILIAR: list[tuple[Shape, float]] = [("skewed", 1.0), ("two_humped", 1.35), ("normal", 1.6)]


def scaled(story: StoryName, size: float, scale: float) -> float:
    """A negative `scale` turns the shifts round. Cases can only be added, and the lost input stays as it is."""
    if story == "lost_input":
        return size
    if story in ("prevalence", "negatives"):
        return size * abs(scale)
    return size * scale


def compare(cases: int, prevalence: float, shape: Shape, spread: float, scale: float, seed: int) -> Comparison:
    """One baseline, then one period of each scenario."""
    changes = [
        Change(story, period, period + 1, size=scaled(story, size, scale))
        for period, (stories, _) in enumerate(SCENARIOS.values(), BASELINE)
        for story, size in stories.items()
    ]
    mean = mean_for(prevalence, shape, spread)
    periods = BASELINE + len(SCENARIOS)
    world = World(cases, periods, mean=mean, spread=spread, shape=shape, groups={}, changes=changes, seed=seed)
    threshold = round(float(expit(mean + THRESHOLD_Z * spread)), 3)
    cube = counted(world, settings_for(world, BASELINE, threshold)).cubes[0]
    windows = [(period,) for period in range(BASELINE, periods)]
    return Comparison(cube, windows, np.array([cube.slices.whole]))


@allow_nan()
def causes(*setting: object) -> dict[str, str]:
    verdicts = compare(*setting).finding.verdict[0]
    return {name: VERDICTS[verdict][0] for name, verdict in zip(SCENARIOS, verdicts, strict=True)}


@allow_nan()
def estimate_errors(*setting: object) -> np.ndarray:
    """By [assumption, metric, scenario]: the estimate less what the outcomes then showed."""
    comparison = compare(*setting)
    seen = {
        name: comparison.auc()[1] if name == "auc" else rate_of(name, comparison.now.confusion) for name in ESTIMATED
    }
    estimates = comparison.estimates.same_calibration(), comparison.estimates.same_classes()
    return np.array([[(each[name].value - seen[name])[0] for name in ESTIMATED] for each in estimates])


def study(
    cases: list[int],
    prevalences: list[float],
    shapes: list[tuple[Shape, float]],
    scales: list[float],
    repeats: int,
) -> list[dict[str, str]]:
    grid = [
        (n, p, *shape, scale) for n, p, shape, scale, _ in product(cases, prevalences, shapes, scales, range(repeats))
    ]
    return in_parallel(causes, [(*setting, 1000 + seed) for seed, setting in enumerate(grid)])


def share_right(results: list[dict[str, str]], names: list[str]) -> float:
    return float(np.mean([result[name] == SCENARIOS[name][1] for result in results for name in names]))


def share_wrong(results: list[dict[str, str]], names: list[str]) -> float:
    """`unclear` and `stable` are never wrong."""
    wrong = [result[name] not in (SCENARIOS[name][1], "unclear", "stable") for result in results for name in names]
    return float(np.mean(wrong))


def print_accuracy(studies: dict[str, list[dict[str, str]]]) -> None:
    header = [
        "Setting",
        "Runs",
        "Right",
        "Worst story",
        "Wrong cause",
        "Two changes called `mixed`",
        "Lost input called `case_mix`",
    ]
    rows = []
    for setting, results in studies.items():
        shares = (
            share_right(results, SINGLE),
            min(share_right(results, [name]) for name in SINGLE),
            share_wrong(results, SINGLE),
            share_right(results, DOUBLE),
            np.mean([result[LOST] == "case_mix" for result in results]),
        )
        rows.append([setting, len(results), *(f"{share:.1%}" for share in shares)])
    print_table(header, rows)


def print_causes_given(results: list[dict[str, str]]) -> None:
    rows = []
    for name in SCENARIOS:
        given = Counter(result[name] for result in results)
        rows.append([name, *(f"{given[cause] / len(results):.0%}" for cause in CAUSES)])
    print_table(["Truth", *(f"`{cause}`" for cause in CAUSES)], rows)


def print_estimate_errors() -> None:
    grid = product([0.05, 0.2, 0.4], FAMILIAR + UNFAMILIAR, range(3))
    settings = [(50_000, prevalence, *shape, 1, seed) for seed, (prevalence, shape, _) in enumerate(grid)]
    # By [assumption, metric, scenario].
    mean_errors = np.abs(in_parallel(estimate_errors, settings)).mean(0)
    rows = []
    for (assumption, holds_in), errors in zip(HOLDS.items(), mean_errors, strict=True):
        for name in SINGLE:
            by_metric = errors[:, list(SCENARIOS).index(name)]
            holds = "yes" if name in holds_in else "no"
            rows.append([f"`{assumption}`", name, holds, *(f"{error:.3f}" for error in by_metric)])
    labels = ["Prevalence" if name == "prevalence" else name.upper() for name in ESTIMATED]
    print_table(["Assumption", "Truth", "Holds", *labels], rows)


def main() -> None:
    studies = {
        "5,000 cases, prevalence 20%, familiar shape": study([5000], [0.2], FAMILIAR, [1], 200),
        "The same, other shapes": study([5000], [0.18, 0.22], UNFAMILIAR, [1], 35),
        "The same, changes 1.5 times as large or reversed": study([5000], [0.2], FAMILIAR + UNFAMILIAR, [1.5, -1], 20),
        "500,000 cases, all shapes": study([500_000], [0.2], FAMILIAR + UNFAMILIAR, [1], 3),
        "5,000 cases, prevalence 40%": study([5000], [0.4], FAMILIAR + UNFAMILIAR, [1], 25),
        "5,000 cases, prevalence 2% and 5%": study([5000], [0.02, 0.05], FAMILIAR + UNFAMILIAR, [1], 25),
        "5,000 cases, changes half as large": study([5000], [0.2], FAMILIAR + UNFAMILIAR, [0.5], 40),
        "300 and 1,000 cases": study([300, 1000], [0.2], FAMILIAR + UNFAMILIAR, [1], 30),
    }
    print_accuracy(studies)
    familiar, unfamiliar, *_ = studies.values()
    print_causes_given(familiar + unfamiliar)
    print_estimate_errors()


if __name__ == "__main__":
    main()
