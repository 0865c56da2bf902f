"""The parts of a change, through each lens."""

from datetime import date
from functools import partial
from itertools import permutations

import numpy as np
import polars as pl
import pytest
from fairdrift.pipeline.simulate.world import Change, World
from fairdrift.pipeline.stats.attribution import ClassLens, RiskLens
from fairdrift.pipeline.stats.rates import rate_of

from ..support import one, simulated, tables_of
from .support import AXIS, WHEN, bell, classes, sample, tables


def part(story, metric, factor):
    return one(tables()["attribution"], period=WHEN[story], metric=metric, factor=factor)


def test_the_parts_of_every_lens_sum_to_the_change():
    world = World(1500, 8, changes=[Change("negatives", 5)])
    frame = world.frame().with_columns(died=pl.when(pl.int_range(pl.len()) % 9 > 0).then("died"))
    found = simulated(world, 3, frame, columns={"case_mix": ["site"]})
    key = ["period", "attribute", "subgroup", "metric"]
    parts = (
        found["attribution"]
        .filter(span="period", status="ok")
        .group_by(*key, "lens", "stratified_by")
        .agg(pl.col("contribution").sum())
    )
    baseline = found["metrics"].filter(span="baseline").select(*key[1:], before="value")
    joined = parts.join(found["metrics"].filter(span="period"), on=key).join(baseline, on=key[1:])
    assert set(joined["lens"]) == {"class", "risk", "strata"} and {
        "auc",
        "expected_cost",
        "selection_rate",
    } < set(joined["metric"])
    assert (joined["value"] - joined["before"] - joined["contribution"]).abs().max() < 1e-9


def test_each_lens_finds_the_factor_that_moved():
    assert [part("prevalence", metric, "prevalence")["contribution"] for metric in ("tpr", "fpr", "auc")] == [
        0,
        0,
        0,
    ]
    for story, metric, moved, still in (
        ("prevalence", "ppv", "prevalence", "positives"),
        ("negatives", "auc", "negatives", "positives"),
        ("risk_profile", "prevalence", "risk_profile", "calibration"),
        ("outcomes_moved", "prevalence", "calibration", "risk_profile"),
        ("negatives", "fpr", "site: mix", "site: within"),
        ("scores_moved", "fpr", "site: within", "site: mix"),
    ):
        assert abs(part(story, metric, moved)["contribution"]) > 6 * abs(part(story, metric, still)["contribution"])
        assert part(story, metric, moved)["lower"] * part(story, metric, moved)["upper"] > 0


def test_kitagawas_split_matches_a_hand_worked_case():
    """Old cases grow from a half to three quarters; their prevalence rises from 0.4 to 0.5, the young's stays 0.2."""
    cells = [(1, "young", 100, 20), (1, "old", 100, 40), (2, "young", 100, 20), (2, "old", 300, 150)]
    rows = [(date(2023, m, 1), 0.2, int(k < died), age) for m, age, n, died in cells for k in range(n)]
    frame = pl.DataFrame(rows, ["scored_at", "risk", "died", "age"], orient="row")
    found = tables_of(frame, "2023-03-01", baseline=1, columns={"groups": ["age"]})["attribution"]
    parts = [one(found, metric="prevalence", factor=f"age: {name}")["contribution"] for name in ("mix", "within")]
    assert parts == pytest.approx([0.25 * (0.45 - 0.2), 0.625 * 0.1])


def test_the_intervals_of_the_parts_have_the_width_of_their_scatter():
    world = World(
        2000,
        120,
        start=date(2001, 1, 1),
        length="week",
        groups={},
        changes=[Change("negatives", 40), Change("outcomes_moved", 40)],
    )
    found = tables_of(world.frame(), world=world, baseline=40, columns={"case_mix": ["site"]})["attribution"].filter(
        span="period", status="ok"
    )
    widths = found.group_by("metric", "factor").agg(
        stated=((pl.col("upper") - pl.col("lower")) / 3.92).mean(), seen=pl.col("contribution").std()
    )
    ratios = widths.filter(pl.col("seen") > 0.002).with_columns(ratio=pl.col("stated") / pl.col("seen"))
    assert (
        ratios.height > 30 and ratios["ratio"].median() == pytest.approx(1, abs=0.15) and ratios["ratio"].min() > 0.75
    )


def test_strata_show_a_new_site_and_bands_come_from_the_baseline():
    strata = tables()["strata"].filter(span="period", period=WHEN["negatives"], subgroup="(all)")
    assert strata.filter(stratum="screening").select("baseline_share", "share").row(0) == pytest.approx((0, 1 / 3))
    assert strata.filter(stratified_by="age")["baseline_share"].to_list() == pytest.approx([0.2] * 5, abs=0.015)


def test_the_class_lens_gives_each_factor_its_mean_effect_over_all_orders():
    base = {"tp": 60, "fn": 40, "fp": 40, "tn": 360}
    now = {"tp": 45, "fn": 55, "fp": 180, "tn": 720}
    after = {"prevalence": 0.1, "positives": 0.45, "negatives": 0.2}

    def ppv(prevalence, positives, negatives):
        return prevalence * positives / (prevalence * positives + (1 - prevalence) * negatives)

    expected = dict.fromkeys(after, 0)
    for order in permutations(after):
        rates = {"prevalence": 0.2, "positives": 0.6, "negatives": 0.1}
        for factor in order:
            before = ppv(**rates)
            rates[factor] = after[factor]
            expected[factor] += (ppv(**rates) - before) / 6
    lens = ClassLens(*({cell: np.array([n]) for cell, n in side.items()} for side in (base, now)))
    assert {name: part.value[0] for name, part in lens.split(partial(rate_of, "ppv")).items()} == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("now", "moved", "still"),
    [
        (classes(bell(5000, -2.25)), "risk_profile", "calibration"),
        (classes(bell(5000), 0.5), "calibration", "risk_profile"),
    ],
)
def test_the_risk_lens_gives_all_of_a_pure_change_to_its_factor(now, moved, still):
    base = classes(bell(30_000))
    parts = RiskLens(sample(*base), sample(*now), AXIS.quantile_starts).split("prevalence")
    assert parts[moved].value == pytest.approx([now[1].sum() / 5000 - base[1].sum() / 30_000], abs=0.001)
    assert parts[still].value == pytest.approx([0], abs=0.001)
