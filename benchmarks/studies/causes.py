"""How often the cause is right, and how good the estimates are: `python -m benchmarks.studies.causes`."""

from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
from fairdrift.pipeline.cube.comparison import Comparison
from fairdrift.pipeline.simulate.world import Change, Shape, Story, World
from fairdrift.pipeline.stats.arrays import allow_nan
from fairdrift.pipeline.stats.causes import VERDICTS
from fairdrift.pipeline.stats.rates import rate_of
from fairdrift.schemas.metrics import ESTIMATED
from fairdrift.schemas.names import CAUSES
from scipy.special import expit

from .common import counted, in_parallel, mean_for, print_table, settings_for

BASELINE = 6
# Each scenario's changes with their usual sizes, and the right cause.
SCENARIOS: dict[str, tuple[dict[Story, float], str]] = {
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
SINGLE = list(SCENARIOS)[:6]
# Shapes and spreads of log-odds. The method's constants were chosen on the first, and on no other here.
FAMILIAR: list[tuple[Shape, float]] = [("normal", 1.2)]
UNFAMILIAR: list[tuple[Shape, float]] = [("skewed", 1.0), ("two_humped", 1.35), ("normal", 1.6)]


def compare(cases: int, prevalence: float, shape: Shape, spread: float, scale: float, seed: int) -> Comparison:
    """One baseline, then one period of each scenario. A negative `scale` turns the shifts round."""
    changes = [
        Change(
            story,
            period,
            period + 1,
            size=size
            if story == "lost_input"
            else size * (abs(scale) if story in ("prevalence", "negatives") else scale),
        )
        for period, (stories, _) in enumerate(SCENARIOS.values(), BASELINE)
        for story, size in stories.items()
    ]
    mean = mean_for(prevalence, shape, spread)
    world = World(cases, BASELINE + len(SCENARIOS), mean=mean, spread=spread, shape=shape, groups={}, seed=seed)
    world = replace(world, changes=changes)
    cube = counted(world, settings_for(world, BASELINE, round(float(expit(mean + 0.75 * spread)), 3))).cubes[0]
    return Comparison(cube, [(period,) for period in range(BASELINE, world.periods)], np.array([0]))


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


def scores(results: list[dict[str, str]]) -> list[str]:
    def share(names: list[str], wrong: bool = False) -> float:
        pairs = [(result[name], SCENARIOS[name][1]) for result in results for name in names]
        return float(
            np.mean([found not in (right, "unclear", "stable") if wrong else found == right for found, right in pairs])
        )

    lost = np.mean([result["an input is lost"] == "case_mix" for result in results])
    figures = (
        share(SINGLE),
        min(share([name]) for name in SINGLE),
        share(SINGLE, True),
        share(list(SCENARIOS)[6:8]),
        lost,
    )
    return [str(len(results)), *(f"{figure:.1%}" for figure in figures)]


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
    header = [
        "Setting",
        "Runs",
        "Right",
        "Worst story",
        "Wrong cause",
        "Two changes called `mixed`",
        "Lost input called `case_mix`",
    ]
    print_table(header, ([name, *scores(results)] for name, results in studies.items()))
    pooled = [result for results in list(studies.values())[:2] for result in results]
    tallies = {name: Counter(result[name] for result in pooled) for name in SCENARIOS}
    print_table(
        ["Truth", *(f"`{cause}`" for cause in CAUSES)],
        ([name, *(f"{tally[c] / len(pooled):.0%}" for c in CAUSES)] for name, tally in tallies.items()),
    )
    grid = product([0.05, 0.2, 0.4], FAMILIAR + UNFAMILIAR, range(3))
    errors = np.array(
        in_parallel(estimate_errors, [(50_000, p, *shape, 1, seed) for seed, (p, shape, _) in enumerate(grid)])
    )
    holds = {
        "same_calibration": ("no change", "risk profile moves"),
        "same_classes": ("no change", "more ordinary negatives"),
    }
    print_table(
        [
            "Assumption",
            "Truth",
            "Holds",
            *(name.upper() if len(name) == 3 else name.title() for name in ESTIMATED),
        ],
        (
            [
                f"`{assumption}`",
                name,
                "yes" if name in true else "no",
                *(f"{error:.3f}" for error in np.abs(errors[:, a, :, s]).mean(0)),
            ]
            for a, (assumption, true) in enumerate(holds.items())
            for s, name in enumerate(SINGLE)
        ),
    )


if __name__ == "__main__":
    main()
