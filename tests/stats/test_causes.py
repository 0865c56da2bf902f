"""Causes, effect sizes, attribution and estimates."""

from dataclasses import replace
from datetime import date
from functools import cache

import numpy as np
import polars as pl
import pytest
from fairdrift.pipeline.simulate.world import Change, World
from fairdrift.pipeline.stats.effects import psi
from scipy.stats import wasserstein_distance

from benchmarks.studies.causes import SCENARIOS, SINGLE, causes

from ..support import SEX, command, month, one, simulated, tables_of

STORIES = (
    "prevalence",
    "risk_profile",
    "negatives",
    "positives",
    "outcomes_moved",
    "scores_moved",
    "lost_input",
)
# Three baseline months, then one month of each story.
WORLD = World(20_000, 10, groups=SEX, changes=[Change(story, 3 + k, 4 + k) for k, story in enumerate(STORIES)])
WHEN = {story: month(3 + k) for k, story in enumerate(STORIES)}
FRAME = WORLD.frame().with_columns(age=pl.int_range(pl.len()) % 80)


@cache
def tables():
    return simulated(WORLD, 3, FRAME, columns={"case_mix": ["site", "age"]})


def part(story, metric, factor):
    return one(tables()["attribution"], period=WHEN[story], metric=metric, factor=factor)


def test_each_story_is_told_apart():
    found = {story: one(tables()["drift"], period=WHEN[story]) for story in STORIES}
    assert [found[story]["detail"] for story in STORIES[:-1]] == list(STORIES[:-1])
    assert (found["lost_input"]["cause"], found["lost_input"]["detail"]) == (
        "unclear",
        "lost_input or more_uniform_cases",
    )


def test_causes_are_right_with_evidence_and_seldom_wrong_without():
    def results(cases):
        return [causes(cases, 0.2, "skewed", 1.1, 1, seed) for seed in range(20)]

    enough, little = results(5000), results(500)
    assert np.mean([r[name] == right for r in enough for name, (_, right) in SCENARIOS.items()]) >= 0.93
    assert np.mean([r[name] not in (SCENARIOS[name][1], "stable", "unclear") for r in little for name in SINGLE]) < 0.05


def test_effect_sizes_agree_with_the_rows():
    base = FRAME.filter(pl.col("scored_at") < month(3))
    now = FRAME.filter(pl.col("scored_at").dt.month_start().dt.date() == WHEN["scores_moved"])
    row = one(tables()["drift"], period=WHEN["scores_moved"])
    assert row["prevalence_change"] == pytest.approx(now["died"].mean() - base["died"].mean())
    assert row["observed_expected_change"] == pytest.approx(
        np.subtract(*(r["died"].sum() / r["risk"].sum() for r in (now, base)))
    )
    for suffix, kept in (("", (0, 1)), ("_positives", (1,)), ("_negatives", (0,))):
        before, after = (rows.filter(pl.col("died").is_in(kept))["risk"].to_numpy() for rows in (base, now))
        deciles = np.quantile(before, np.arange(1, 10) / 10)
        p, q = (np.bincount(np.searchsorted(deciles, scores)) / scores.size for scores in (before, after))
        assert row[f"psi{suffix}"] == pytest.approx(((q - p) * np.log(q / p)).sum(), rel=0.05)
        assert row[f"wasserstein{suffix}"] == pytest.approx(wasserstein_distance(before, after), rel=0.02)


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


@pytest.mark.parametrize(
    ("story", "assumption"), [("risk_profile", "same_calibration"), ("prevalence", "same_classes")]
)
def test_estimates_made_without_outcomes_are_right_where_their_assumption_holds(story, assumption):
    hidden = FRAME.with_columns(died=pl.when(pl.col("scored_at") < month(3)).then("died"))
    early = simulated(WORLD, 3, hidden, model={"outcome_horizon_days": 200})
    for metric in ("prevalence", "tpr", "fpr", "ppv", "auc"):
        key = {"period": WHEN[story], "metric": metric}
        estimate = one(early["estimates"], assumption=assumption, **key)
        assert estimate["value"] == pytest.approx(one(tables()["metrics"], **key)["value"], abs=0.025)
        assert estimate["value"] == one(tables()["estimates"], assumption=assumption, **key)["value"]
    drift = one(early["drift"], period=WHEN[story])
    assert (drift["status"], drift["cause"]) == ("pending", None)
    assert drift["score_drift"] == {"prevalence": "prevalence_possible", "risk_profile": "beyond_prevalence"}[story]


def test_explain_and_the_alert_say_the_same_thing(project):
    world = replace(WORLD, cases=8000, periods=4, changes=[Change("negatives", 3)])
    alerts = project.write(world.frame()).configure(columns={"case_mix": ["site"]}).run(as_of=month(4))["alerts"]
    sentence = (
        "the negatives' scores moved and the positives' did not. "
        "Meanwhile site = screening grew from 0% to 33% of cases."
    )
    said = command("explain", project.config, "--metric", "fpr").out
    assert sentence in said and sentence in one(alerts)["message"]
    assert "FPR fell from" in said and "strata of site" in said
    assert (
        "The gap in TPR to sex = M" in command("explain", project.config, "--attribute", "sex", "--subgroup", "f").out
    )
    for wrong in (
        ("--period", "2023-02"),
        ("--attribute", "sex"),
        ("--attribute", "sex", "--subgroup", "X"),
        ("--metric", "f1"),
    ):
        assert command("explain", project.config, *wrong).status == 2


@pytest.mark.parametrize("seed", range(3))
def test_psi_puts_a_bin_that_lies_on_a_decile_in_the_higher_one(seed):
    random = np.random.default_rng(seed)
    base, now = random.multinomial(30, np.full(25, 0.04), (2, 50))
    for before, after, found in zip(base, now, psi(base.astype(float), now.astype(float)), strict=True):
        deciles = np.minimum((2 * before.cumsum() - before) // 6, 9)
        p, q = (np.bincount(deciles, counts, 10) for counts in (before, after))
        p, q = ((counts[p + q > 0] + 0.5) / (counts[p + q > 0] + 0.5).sum() for counts in (p, q))
        assert found == pytest.approx(((q - p) * np.log(q / p)).sum())
