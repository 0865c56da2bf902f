"""The cause of a change, on constructed tables and on simulated months."""

from dataclasses import replace

import numpy as np
import pytest
from fairdrift.pipeline.simulate.world import Change
from fairdrift.pipeline.stats.arrays import allow_nan
from fairdrift.pipeline.stats.causes import LOST_INPUT, VERDICTS, find_cause

from benchmarks.studies.causes import SCENARIOS, SINGLE, causes

from ..support import command, month, one, simulated
from .support import STORIES, WHEN, WORLD, Z, bell, classes, sample, tables

NEGATIVES, POSITIVES = classes(bell(10_000))
# Each table is free of sampling error, and is set against six times the first.
TABLES = {
    ("stable", "no_change"): (NEGATIVES, POSITIVES),
    ("prevalence", "prevalence"): (2 * NEGATIVES, POSITIVES),
    ("case_mix", "risk_profile"): classes(bell(10_000, -2.25)),
    ("case_mix", "negatives"): (NEGATIVES + bell(5000, -3.7, 0.7), POSITIVES),
    ("case_mix", "positives"): (NEGATIVES, POSITIVES + bell(1000, 0.65, 0.7)),
    ("calibration", "outcomes_moved"): classes(bell(10_000), 0.5),
    ("calibration", "scores_moved"): classes(bell(10_000, -2.25), 0.5),
    ("mixed", "several"): (2 * np.roll(NEGATIVES, 3), np.roll(POSITIVES, 3)),
    ("unclear", LOST_INPUT): classes(bell(10_000, -1.55, 0.85)),
    ("prevalence", "no_positives"): (NEGATIVES, 0 * POSITIVES),
    ("prevalence", "no_negatives"): (0 * NEGATIVES, POSITIVES),
    ("unclear", "no_positives_and_scores_moved"): (np.roll(NEGATIVES, -3), 0 * POSITIVES),
}


@allow_nan()
def verdict_on(negatives, positives, times=1):
    base = sample(6 * times * NEGATIVES, 6 * times * POSITIVES)
    return VERDICTS[find_cause(base, sample(times * negatives, times * positives), Z).verdict[0]]


@pytest.mark.parametrize("verdict", TABLES, ids=lambda verdict: verdict[1])
def test_a_table_made_by_one_story_gets_its_verdict(verdict):
    assert verdict_on(*TABLES[verdict]) == verdict


def test_a_tiny_change_is_negligible_however_many_cases_show_it():
    assert verdict_on(*classes(bell(10_000), 0.02), times=1000) == ("stable", "negligible")


def test_positives_relabelled_as_negatives_are_moved_outcomes():
    assert verdict_on(NEGATIVES + POSITIVES, 0 * POSITIVES) == ("calibration", "outcomes_moved")


def test_each_story_is_told_apart():
    found = {story: one(tables()["drift"], period=WHEN[story]) for story in STORIES}
    assert [found[story]["detail"] for story in STORIES[:-1]] == list(STORIES[:-1])
    assert (found["lost_input"]["cause"], found["lost_input"]["detail"]) == (
        "unclear",
        "lost_input or more_uniform_cases",
    )


def test_the_detail_of_a_mixed_change_names_what_moved_the_clearest_first():
    changes = [Change("risk_profile", 3, size=-1), Change("outcomes_moved", 3, size=0.4)]
    found = one(simulated(replace(WORLD, periods=4, changes=changes), 3)["drift"], period=month(3))
    assert (found["cause"], found["detail"]) == ("mixed", "several: scores_down, negatives_down, positives_down")


def test_causes_are_right_with_evidence_and_seldom_wrong_without():
    def results(cases):
        return [causes(cases, 0.2, "skewed", 1.1, 1, seed) for seed in range(20)]

    enough, little = results(5000), results(500)
    assert np.mean([r[name] == right for r in enough for name, (_, right) in SCENARIOS.items()]) >= 0.93
    assert np.mean([r[name] not in (SCENARIOS[name][1], "stable", "unclear") for r in little for name in SINGLE]) < 0.05


def test_explain_and_the_alert_say_the_same_thing(project):
    world = replace(WORLD, cases=8000, periods=4, changes=[Change("negatives", 3)])
    alerts = project.write(world.frame()).configure(columns={"case_mix": ["site"]}).run(as_of=month(4))["alerts"]
    sentence = (
        "a different sort of negative, with no clear change in the positives' scores. "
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
