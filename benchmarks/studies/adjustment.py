"""Bias and coverage of `from_model`, by both estimators: `python -m benchmarks.studies.adjustment`."""

from collections.abc import Callable
from datetime import date
from itertools import product

import numpy as np
import polars as pl
from fairdrift.pipeline.cube.figures import measure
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
        tp, fp = risk[flagged].sum(), (1 - risk[flagged]).sum()
        return np.array([tp / risk.sum(), fp / (1 - risk).sum(), tp / flagged.sum(), (1 - risk[~flagged]).mean()])

    cut = brentq(lambda value: SCORES[scores](np.array(value)) - logit(THRESHOLD), -10, 10)
    return dict(zip(ADJUSTED, rates(cut) - rates(logit(THRESHOLD)), strict=True))


def trial(
    profile: str,
    scores: str,
    cases: int,
    replicates: int,
    seed: int = 1,
    estimators: tuple[str, ...] = ESTIMATORS,
) -> pl.DataFrame:
    """One row for each replicate, estimator and rate. Each replicate is a week of one data set."""
    rng, n = np.random.default_rng([seed, cases]), cases * replicates
    world = World(periods=replicates, start=date(2001, 1, 1), length="week", groups={"group": {}})
    truth = [draw(rng, n) for draw in PROFILES[profile]]
    days = np.datetime64(world.start) + np.timedelta64(7, "D") * np.repeat(np.arange(replicates), cases)
    frame = pl.concat(
        pl.DataFrame({"scored_at": days, "risk": expit(scored), "died": rng.random(n) < expit(z)}).with_columns(
            group=pl.lit(name)
        )
        for name, z, scored in (("a", truth[0], truth[0]), ("b", truth[1], SCORES[scores](truth[1])))
    )
    wanted, parts = true_from_model(profile, scores), []
    for estimator in estimators:
        settings = settings_for(world, 6, THRESHOLD, reference={"group": "a"}, adjustment={"estimator": estimator})
        cube = counted(world, settings, frame).cubes[0]
        with allow_nan():
            figures = measure(cube, Windows(span for span in cube.timeline.spans if span.span == "period"))
        for name, figure in figures.from_model.items():
            own = figure[2]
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


def main() -> None:
    results = pl.concat(
        in_parallel(trial, [(*pair, *size) for pair in product(PROFILES, SCORES) for size in SIZES.items()])
    )
    given = results.filter("given")
    large = given.filter(cases=max(SIZES))

    def of(rows: pl.DataFrame, column: str, **labels: object) -> float:
        return rows.filter(**labels).select(pl.col(column).mean()).item()

    print_table(
        [
            "Subgroup's profile",
            "Its scores",
            "True `from_model`",
            *(f"Mean error, `{name}`" for name in ESTIMATORS),
        ],
        (
            [p, s, f"{of(large, 'truth', profile=p, scores=s, metric='tpr'):.3f}"]
            + [f"{of(large, 'error', profile=p, scores=s, metric='tpr', estimator=name):+.3f}" for name in ESTIMATORS]
            for p, s in product(PROFILES, SCORES)
        ),
    )
    ours = {"estimator": ESTIMATORS[0]}
    print_table(
        [
            "Cases in each group",
            "Refused",
            *(f"Coverage, {name.upper()}" for name in ADJUSTED),
            "Coverage, TPR by `density_ratio`",
        ],
        (
            [f"{size['cases']:,}" if size else "All", f"{1 - of(results, 'given', **ours, **size):.0%}"]
            + [f"{of(given, 'covered', metric=name, **ours, **size):.1%}" for name in ADJUSTED]
            + [f"{of(given, 'covered', metric='tpr', estimator=ESTIMATORS[1], **size):.1%}"]
            for size in (*({"cases": cases} for cases in SIZES), {})
        ),
    )
    worst = (
        large.filter(**ours)
        .group_by("metric", "profile", "scores")
        .agg(pl.col("error").mean().abs())
        .group_by("metric")
        .agg(pl.col("error").max())
    )
    print(
        "Largest mean error of the default:",
        ", ".join(f"{name.upper()} {error:.3f}" for name, error in worst.sort("metric").rows()),
    )


if __name__ == "__main__":
    main()
