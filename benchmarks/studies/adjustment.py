"""Bias and coverage of `from_model`, by both estimators: `python -m benchmarks.studies.adjustment`."""

from collections.abc import Callable
from datetime import date
from itertools import product

import numpy as np
import polars as pl
from fairdrift.pipeline.cube.figures import measure
from fairdrift.pipeline.cube.slices import Slice
from fairdrift.pipeline.cube.timeline import Windows
from fairdrift.pipeline.simulate.world import World
from fairdrift.pipeline.stats.arrays import Array, allow_nan
from fairdrift.schemas.metrics import ADJUSTED
from fairdrift.schemas.names import Status
from scipy.optimize import brentq
from scipy.special import expit, logit

from .common import counted, in_parallel, print_table, settings_for

Draw = Callable[[np.random.Generator, int], Array]
THRESHOLD = 0.3
ESTIMATORS = ("threshold_risk", "density_ratio")
# The reference's and the subgroup's log-odds of risk.
PROFILES: dict[str, tuple[Draw, Draw]] = {
    "skewed": (lambda rng, n: logit(rng.beta(2, 8, n)), lambda rng, n: logit(rng.beta(4, 8, n))),
    "lower": (lambda rng, n: rng.normal(-2, 1.2, n), lambda rng, n: rng.normal(-2.7, 1.2, n)),
    "narrow": (lambda rng, n: rng.normal(-2, 1.4, n), lambda rng, n: rng.normal(-1.6, 0.7, n)),
    "two-humped": (
        lambda rng, n: rng.normal(-2, 1.2, n),
        lambda rng, n: rng.normal(np.where(rng.random(n) < 0.7, -3.2, -0.6), 0.6),
    ),
}
# How the subgroup's log-odds are scored. The reference's scores are calibrated.
SCORES: dict[str, Callable[[Array], Array]] = {
    "calibrated": lambda z: z,
    "offset": lambda z: z - 0.4,
    "flattened": lambda z: 0.7 * z - 0.45,
    "bent": lambda z: z - 0.8 * expit(3 * (z + 1)),
}
# Cases in each group, and replicates.
SIZES = {300: 400, 1000: 400, 5000: 300, 50_000: 60}


def true_from_model(profile: str, scores: str) -> dict[str, float]:
    """By brute force on the reference's risks: its rates if flagged from the subgroup's risk, less its own."""
    z = PROFILES[profile][0](np.random.default_rng(0), 2_000_000)
    risk = expit(z)

    def rates(cut: float) -> Array:
        flagged = z > cut
        tpr = risk[flagged].sum() / risk.sum()
        fpr = (1 - risk[flagged]).sum() / (1 - risk).sum()
        ppv = risk[flagged].mean()
        npv = (1 - risk[~flagged]).mean()
        return np.array([tpr, fpr, ppv, npv])

    cut = brentq(lambda value: SCORES[scores](np.array(value)) - logit(THRESHOLD), -10, 10)
    return dict(zip(ADJUSTED, rates(cut) - rates(logit(THRESHOLD)), strict=True))


def draw_cases(profile: str, scores: str, cases: int, world: World, seed: int) -> pl.DataFrame:
    """In each of the world's weeks, so many cases of the reference `a` and of the subgroup `b`."""
    rng = np.random.default_rng([seed, cases])
    n = cases * world.periods
    draw_reference, draw_subgroup = PROFILES[profile]
    reference = draw_reference(rng, n)
    subgroup = draw_subgroup(rng, n)
    days = np.datetime64(world.start) + np.timedelta64(7, "D") * np.repeat(np.arange(world.periods), cases)

    def group(name: str, truth: Array, scored: Array) -> pl.DataFrame:
        died = rng.random(n) < expit(truth)
        return pl.DataFrame({"scored_at": days, "risk": expit(scored), "died": died}).with_columns(group=pl.lit(name))

    return pl.concat([group("a", reference, reference), group("b", subgroup, SCORES[scores](subgroup))])


def trial(
    profile: str,
    scores: str,
    cases: int,
    replicates: int,
    seed: int = 1,
    estimators: tuple[str, ...] = ESTIMATORS,
) -> pl.DataFrame:
    """One row for each replicate, estimator and rate. Each replicate is a week of one data set."""
    world = World(periods=replicates, start=date(2001, 1, 1), length="week", groups={"group": {}})
    frame = draw_cases(profile, scores, cases, world, seed)
    wanted = true_from_model(profile, scores)
    parts = []
    for estimator in estimators:
        settings = settings_for(world, 6, THRESHOLD, reference={"group": "a"}, adjustment={"estimator": estimator})
        cube = counted(world, settings, frame).cubes[0]
        with allow_nan():
            figures = measure(cube, Windows(span for span in cube.timeline.spans if span.span == "period"))
        for name, figure in figures.from_model.items():
            own = figure[cube.slices.index(Slice("group", "b"))]
            columns = {
                "error": own.value - wanted[name],
                "covered": (own.lower <= wanted[name]) & (wanted[name] <= own.upper),
                "given": own.status == Status.ok,
            }
            labels = {
                "profile": profile,
                "scores": scores,
                "cases": cases,
                "estimator": estimator,
                "metric": name,
                "truth": wanted[name],
            }
            parts.append(pl.DataFrame(columns).with_columns(**{key: pl.lit(value) for key, value in labels.items()}))
    return pl.concat(parts)


def mean_of(rows: pl.DataFrame, column: str, **labels: object) -> float:
    return rows.filter(**labels).select(pl.col(column).mean()).item()


def print_bias(large: pl.DataFrame) -> None:
    rows = []
    for profile, scores in product(PROFILES, SCORES):
        tpr = large.filter(profile=profile, scores=scores, metric="tpr")
        errors = [f"{mean_of(tpr, 'error', estimator=name):+.3f}" for name in ESTIMATORS]
        rows.append([profile, scores, f"{mean_of(tpr, 'truth', metric='tpr'):.3f}", *errors])
    error_labels = [f"Mean error, `{name}`" for name in ESTIMATORS]
    print_table(["Subgroup's profile", "Its scores", "True `from_model`", *error_labels], rows)


def print_coverage(results: pl.DataFrame) -> None:
    by_size = {f"{cases:,}": results.filter(cases=cases) for cases in SIZES} | {"All": results}
    rows = []
    for label, trials in by_size.items():
        refused = 1 - mean_of(trials, "given", estimator="threshold_risk")
        given = trials.filter("given")
        coverage = [mean_of(given, "covered", metric=name, estimator="threshold_risk") for name in ADJUSTED]
        coverage.append(mean_of(given, "covered", metric="tpr", estimator="density_ratio"))
        rows.append([label, f"{refused:.0%}", *(f"{share:.1%}" for share in coverage)])
    coverage_labels = [f"Coverage, {name.upper()}" for name in ADJUSTED]
    print_table(["Cases in each group", "Refused", *coverage_labels, "Coverage, TPR by `density_ratio`"], rows)


def print_largest_bias(large: pl.DataFrame) -> None:
    ours = large.filter(estimator="threshold_risk")
    bias = ours.group_by("metric", "profile", "scores").agg(pl.col("error").mean().abs())
    largest = bias.group_by("metric").agg(pl.col("error").max()).sort("metric")
    listed = ", ".join(f"{name.upper()} {error:.3f}" for name, error in largest.rows())
    print(f"Largest mean error of the default: {listed}")


def main() -> None:
    settings = [(*pair, *size) for pair in product(PROFILES, SCORES) for size in SIZES.items()]
    results = pl.concat(in_parallel(trial, settings))
    large = results.filter("given", cases=max(SIZES))
    print_bias(large)
    print_coverage(results)
    print_largest_bias(large)


if __name__ == "__main__":
    main()
