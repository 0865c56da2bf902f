"""The figures, against hand-worked cases and row-level oracles."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from fairdrift.pipeline.simulate.world import World
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle

from ..support import SEX, SMALL, assert_same, month, one, tables_of

SHOW_ALL = {"small_count": 0}


def by_rows(rows, threshold=0.3):
    known = rows.drop_nulls("died")
    y, g = known["died"].to_numpy(), known["risk"].to_numpy()
    flag = g > threshold
    cost = (1 - threshold) / threshold
    return {
        "prevalence": y.mean(),
        "selection_rate": (rows["risk"] > threshold).mean(),
        "tpr": flag[y == 1].mean(),
        "fpr": flag[y == 0].mean(),
        "ppv": y[flag].mean(),
        "npv": 1 - y[~flag].mean(),
        "accuracy": oracle.accuracy_score(y, flag),
        "mean_score": rows["risk"].mean(),
        "brier": oracle.brier_score_loss(y, g),
        "observed_expected": y.sum() / g.sum(),
        "expected_cost": np.mean(cost * (y == 1) * ~flag + (y == 0) * flag),
        "net_benefit": np.mean(y * flag - (y == 0) * flag * threshold / (1 - threshold)),
    }


@given(st.integers(0, 10**6), st.sampled_from(["normal", "skewed", "two_humped"]), st.floats(-1.5, 0.5))
def test_every_rate_agrees_with_a_row_level_oracle(seed, shape, mean):
    world = World(700, 6, mean=mean, shape=shape, seed=seed, groups=SEX)
    frame = world.frame().with_columns(died=pl.when(pl.int_range(pl.len()) % 13 > 0).then("died"))
    metrics = tables_of(frame, columns={"intersections": [["sex", "site"]]}, privacy=SHOW_ALL)["metrics"]
    slices = {
        "(all)": pl.lit(True),
        "F": pl.col("sex") == "F",
        "M & clinic": (pl.col("sex") == "M") & (pl.col("site") == "clinic"),
    }
    spans = {"period": (4, 5), "last_3": (2, 5), "last_12": (0, 5), "baseline": (0, 3), "all": (0, 6)}
    for subgroup, inside in slices.items():
        for span, (first, stop) in spans.items():
            rows = frame.filter(inside, pl.col("scored_at").is_between(month(first), month(stop), "left"))
            found = metrics.filter(subgroup=subgroup, span=span, period=month(stop - 1))
            expected = by_rows(rows)
            values = dict(found.select("metric", "value").rows())
            assert {name: values[name] for name in expected} == pytest.approx(expected, abs=1e-8)
    assert metrics.filter((pl.col("lower") > pl.col("value")) | (pl.col("upper") < pl.col("value"))).is_empty()


def test_copies_of_the_negatives_move_only_the_rates_that_mix_the_classes():
    frame = SMALL.frame()
    before, after = (
        dict(tables_of(rows)["metrics"].filter(span="all", subgroup="(all)").select("metric", "value").rows())
        for rows in (frame, pl.concat([frame, *[frame.filter(died=0)] * 3]))
    )
    tpr, fpr, p = before["tpr"], before["fpr"], before["prevalence"] / (4 - 3 * before["prevalence"])
    assert (after["tpr"], after["fpr"]) == (tpr, fpr)
    assert after["auc"] == pytest.approx(before["auc"], abs=2e-5)
    assert after["accuracy"] == pytest.approx(p * tpr + (1 - p) * (1 - fpr))
    assert after["ppv"] == pytest.approx(p * tpr / (p * tpr + (1 - p) * fpr))


def test_intervals_of_the_other_metrics_cover_the_truth():
    world = World(800, 200, start=date(2001, 1, 1), length="week", groups={})
    metrics = tables_of(world.frame(), world=world)["metrics"]
    for name in (
        "mean_score",
        "auc",
        "brier",
        "observed_expected",
        "calibration_intercept",
        "calibration_slope",
        "expected_cost",
        "risk_at_threshold",
    ):
        truth = one(metrics, metric=name)["value"]
        covered = metrics.filter(metric=name, span="period").select(pl.lit(truth).is_between("lower", "upper").mean())
        assert 0.9 <= covered.item() <= 0.99, name


def test_a_gap_is_the_subgroup_less_its_reference():
    frame = SMALL.frame()
    women, men = (by_rows(frame.filter(sex=sex))["tpr"] for sex in "FM")
    gap = one(tables_of(frame, reference={"sex": "m"})["gaps"], metric="tpr", subgroup="F")
    assert (gap["reference"], gap["difference"], gap["ratio"]) == (
        "M",
        pytest.approx(women - men),
        pytest.approx(women / men),
    )


def test_a_score_where_lower_is_riskier_gives_the_same_rates():
    frame = SMALL.frame()
    model = {"threshold": 685, "flag_when": "<", "score_range": [300, 850]}
    turned = tables_of(frame.with_columns(risk=850 - 550 * pl.col("risk")), model=model)["metrics"]
    plain = tables_of(frame)["metrics"]
    for name in ("tpr", "fpr", "ppv", "auc", "average_precision"):
        assert one(turned, metric=name)["value"] == pytest.approx(one(plain, metric=name)["value"], abs=1e-3)
    assert one(turned, metric="risk_at_threshold")["value"] == pytest.approx(0.3, abs=0.04)
    for name in ("brier", "observed_expected", "calibration_slope", "expected_cost"):
        assert set(turned.filter(metric=name)["status"]) == {"not_applicable"}


def test_outcome_figures_wait_until_the_horizon_has_passed():
    frame, model = SMALL.frame(), {"outcome_horizon_days": 61}
    # Deaths are known before survivals.
    early = frame.with_columns(died=pl.when((pl.col("died") == 1) | (pl.col("scored_at") < month(4))).then("died"))
    metrics = tables_of(early, model=model)["metrics"]
    assert (
        metrics.filter(span="period", metric="prevalence", subgroup="F")["status"].to_list()
        == ["ok"] * 4 + ["pending"] * 2
    )
    assert one(metrics, metric="selection_rate", period=month(5))["status"] == "ok"
    assert one(metrics, metric="tpr", span="last_3", period=month(4))["value"] is None
    to_date = one(metrics, metric="prevalence")
    assert (to_date["value"], to_date["periods_used"]) == (
        frame.filter(pl.col("scored_at") < month(4))["died"].mean(),
        4,
    )
    assert (
        one(tables_of(early, "2023-06-30", model=model)["metrics"], metric="tpr", period=month(3))["status"]
        == "pending"
    )
    assert one(tables_of(frame, "2023-09-01", model=model)["metrics"], metric="tpr", period=month(5))["status"] == "ok"


def test_a_period_that_has_not_ended_is_partial_and_later_rows_are_left_out():
    frame = SMALL.frame()
    row = one(tables_of(frame, "2023-06-15")["metrics"], metric="selection_rate", period=month(5))
    assert row["status"] == "partial"
    assert (
        row["denominator"] == frame.filter(pl.col("scored_at").is_between(month(5), date(2023, 6, 15), "left")).height
    )


@pytest.mark.parametrize(("length", "every"), [("week", "1w"), ("quarter", "1q"), ("year", "1y")])
def test_other_period_lengths_count_their_own_rows(length, every):
    frame = replace(SMALL, periods=30, cases=200).frame()
    metrics = tables_of(frame, "2026-06-01", periods={"length": length})["metrics"]
    found = metrics.filter(span="period", subgroup="(all)", metric="selection_rate").drop_nulls("denominator")
    expected = frame.group_by(pl.col("scored_at").dt.truncate(every).dt.date()).len()
    published = set(found.select("period", "denominator").rows())
    # The first week and the last have a few cases, which are withheld with those of the week beside them.
    assert published <= set(expected.rows()) and expected.height - len(published) == (4 if length == "week" else 0)


def test_pandas_and_arrow_tables_in_any_row_order_give_the_same_tables():
    frame = SMALL.frame()
    shuffled = frame.sample(fraction=1, shuffle=True, seed=1)
    assert_same(tables_of(shuffled.to_pandas()), tables_of(frame))
    assert_same(tables_of(shuffled.to_arrow()), tables_of(frame))
