"""An incident's cause, severity and message."""

from dataclasses import replace
from datetime import date

import polars as pl
import pytest
from fairdrift.pipeline.simulate.demo import write_demo
from fairdrift.pipeline.simulate.world import Change

from ..support import Project, month, one, simulated
from .worlds import BLACK, CROSSED, TIME, WORLD, alerts, opened


@pytest.mark.parametrize(
    ("story", "cause", "severity"),
    [
        ("prevalence", "prevalence", "warning"),
        ("risk_profile", "case_mix", "warning"),
        ("negatives", "case_mix", "warning"),
        ("outcomes_moved", "calibration", "critical"),
        ("scores_moved", "calibration", "critical"),
        ("lost_input", "unclear", "critical"),
    ],
)
def test_a_change_in_one_subgroup_is_one_alert_in_its_first_month(story, cause, severity):
    found = alerts(Change(story, 7, where=BLACK), columns=CROSSED)
    assert found.select("kind", "subgroup", "cause", "severity", "opened_period").rows() == [
        ("fairness", "Black", cause, severity, month(7))
    ]
    assert "M & Black" in found["echoes"][0]


@pytest.mark.parametrize("where", [{"race": "White"}, {"sex": "M"}])
def test_the_reference_is_named_when_it_is_the_one_that_changed(where):
    found = alerts(Change("scores_moved", 7, where=where))
    assert opened(found) == [("fairness", *where.values())]
    assert "This is the reference" in found["message"][0]


def test_scores_alert_at_once_and_the_cause_is_filled_in_later():
    world = replace(WORLD, periods=15, changes=[Change("scores_moved", 12, where=BLACK)])
    early, late = (
        one(simulated(world, as_of=day, model={"outcome_horizon_days": 61})["alerts"], subgroup="Black")
        for day in (month(13), date(2024, 4, 3))
    )
    assert (early["cause"], early["severity"], early["opened_period"]) == (None, "warning", month(12))
    assert (late["cause"], late["severity"], late["alert_id"]) == (
        "calibration",
        "critical",
        early["alert_id"],
    )


def test_a_subgroup_that_loses_all_its_positives_is_critical():
    found = simulated(
        WORLD,
        frame=WORLD.frame().with_columns(died=pl.when(month(9) <= TIME, race="Black").then(0).otherwise("died")),
    )["alerts"]
    assert sorted(found.select("topic", "subgroup", "severity").rows()) == [
        ("change", "Black", "critical"),
        ("no_positives", "Black", "warning"),
    ]


@pytest.mark.parametrize("today", [date(2027, 1, 2), date(2028, 3, 1), date(2029, 8, 31)])
def test_the_demo_finds_its_three_episodes_and_names_their_causes(tmp_path, today):
    project = Project(tmp_path)
    project.config = write_demo(tmp_path / "demo", today)
    project.database = tmp_path / "demo" / "monitoring" / "monitoring.duckdb"
    found = project.run(as_of=today)["alerts"].sort("evidence_from")
    assert found.select("subgroup", "cause").rows() == [
        ("Hispanic", "prevalence"),
        ("(all)", "case_mix"),
        ("Black", "calibration"),
    ]


def test_figures_that_rest_on_too_few_cases_are_not_told():
    change = Change("scores_moved", 7, where=BLACK)
    assert "TPR fell from" in alerts(change)["message"].item()
    withheld = alerts(change, privacy={"small_count": 100_000})["message"].item()
    assert "too few cases to show" in withheld and "%" not in withheld
