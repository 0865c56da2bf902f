"""Which alerts open, on whom and when, and how they end."""

from dataclasses import replace
from datetime import date

import polars as pl
import pytest
from fairdrift.pipeline.simulate.demo import write_demo
from fairdrift.pipeline.simulate.world import Change, World

from benchmarks.studies.alerts import false_alerts, power_at_published_size

from ..support import SEX, SMALL, Project, assert_same, month, one, simulated, tables_of

WORLD = World(10_000, 10)
BLACK, ROW, TIME = {"race": "Black"}, pl.int_range(pl.len()), pl.col("scored_at")
CROSSED = {"intersections": [["sex", "race"]]}


def alerts(*changes, world=WORLD, **more):
    return simulated(replace(world, changes=changes), **more)["alerts"]


def opened(found):
    return sorted(found.select("kind", "subgroup").rows())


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


def test_a_change_within_an_intersection_is_put_on_it():
    assert opened(alerts(Change("scores_moved", 7, where={"sex": "F", **BLACK}, size=-0.8), columns=CROSSED)) == [
        ("fairness", "F & Black")
    ]


def test_two_unrelated_changes_are_two_alerts():
    found = alerts(
        Change("scores_moved", 7, where={"sex": "F"}),
        Change("risk_profile", 8, where={"insurance": "Medicaid"}),
    )
    assert opened(found) == [("fairness", "F"), ("fairness", "Medicaid")]


@pytest.mark.parametrize("story", ["risk_profile", "prevalence", "negatives"])
def test_everyone_moving_together_is_one_population_alert(story):
    assert opened(alerts(Change(story, 7), world=World(80_000, 9))) == [("population", "(all)")]


def test_a_change_in_the_subgroups_shares_alarms_no_one():
    world = World(30_000, 9, groups={"sex": {"M": (0.5, 0.8), "F": (0.5, -0.8)}})
    tables = simulated(world, frame=world.frame().filter((TIME < month(7)) | (pl.col("sex") == "F") | (ROW % 3 == 0)))
    assert one(tables["attribution"], period=month(8), metric="prevalence", factor="sex: mix")["contribution"] < -0.04
    assert tables["alerts"].is_empty()


def test_a_slow_drift_is_caught():
    assert opened(alerts(Change("outcomes_moved", 6, where=BLACK, ramp=18), world=replace(WORLD, periods=18))) == [
        ("fairness", "Black")
    ]


@pytest.mark.parametrize("wobble", [0, 0.2])
def test_unchanged_months_stay_within_the_budget(wobble):
    counts = [false_alerts(World(2000, 27, wobble=wobble, seed=seed), 3, seed % 2 == 0) for seed in range(12)]
    months, any_kind, fairness = map(sum, zip(*counts, strict=True))
    assert (fairness if wobble else any_kind) <= 0.02 * months


def test_the_published_detectable_change_is_found_about_four_times_in_five():
    found = [power_at_published_size("Black", "prevalence", seed)[1] for seed in range(30)]
    assert 0.6 <= sum(found) / len(found) <= 0.95


def test_a_tolerance_decides_what_matters():
    tolerance = dict.fromkeys(("selection_rate", "mean_score", "tpr", "fpr", "ppv", "risk_at_threshold"), 0.4)
    assert simulated(replace(WORLD, changes=[Change("scores_moved", 7, where=BLACK)]), alerts={"tolerance": tolerance})[
        "alerts"
    ].is_empty()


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


def test_an_alert_resolves_after_recovery_and_does_not_reopen():
    found = one(alerts(Change("scores_moved", 7, 10, BLACK), world=replace(WORLD, periods=22)), subgroup="Black")
    assert (found["state"], found["evidence_from"], found["evidence_to"]) == ("resolved", month(7), month(9))
    assert month(10) < found["resolved_period"] <= month(12)


def test_an_alert_never_resolves_on_missing_data():
    world = replace(WORLD, periods=14, changes=[Change("scores_moved", 7, 9, BLACK)])
    found = simulated(world, frame=world.frame().filter((TIME < month(9)) | (pl.col("race") != "Black")))["alerts"]
    assert one(found, kind="fairness", subgroup="Black")["state"] == "open"


def test_a_backfill_gives_the_alerts_of_monthly_runs(tmp_path):
    world = World(
        5000,
        16,
        changes=[Change("scores_moved", 5, 8, BLACK), Change("outcomes_moved", 10, where={"sex": "F"})],
    )
    monthly, backfill = (
        Project(tmp_path / name).write(world.frame()).configure(world, model={"outcome_horizon_days": 45})
        for name in "ab"
    )
    for number in range(1, 17):
        assert monthly.attempt(as_of=month(number)).status == 0
    assert_same(monthly.tables(), backfill.run(as_of=month(16)))
    assert opened(monthly.tables()["alerts"]) == [("fairness", "Black"), ("fairness", "F")]
    # Each opens before its cause is known, and worsens once that turns out to be calibration.
    events = monthly.tables()["alert_history"].group_by("alert_id", maintain_order=True).agg("event")["event"]
    assert events.to_list() == [["opened", "worsened", "resolved"], ["opened", "worsened"]]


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


LATE = TIME >= month(4)


@pytest.mark.parametrize(
    ("edit", "topic", "subgroup"),
    [
        (lambda f: f.filter(TIME.dt.month() != 5), "volume", "(all)"),
        (lambda f: f.filter(~LATE | (ROW % 5 == 0)), "volume", "(all)"),
        (
            lambda f: f.with_columns(died=pl.when(~LATE | (ROW % 2 == 0)).then("died")),
            "outcome_coverage",
            "(all)",
        ),
        (
            lambda f: f.with_columns(died=pl.when(~LATE | (pl.col("sex") == "M") | (ROW % 4 > 0)).then("died")),
            "outcome_coverage",
            "F",
        ),
        (lambda f: f.with_columns(died=pl.when(LATE).then(0).otherwise("died")), "no_positives", "(all)"),
        (lambda f: f.with_columns(scored_at=pl.when(ROW % 20 > 0).then(TIME)), "undated_rows", "(all)"),
    ],
)
def test_a_broken_feed_opens_a_data_alert(edit, topic, subgroup):
    assert tables_of(edit(SMALL.frame()))["alerts"].filter(kind="data").select("topic", "subgroup").rows() == [
        (topic, subgroup)
    ]


def test_a_period_is_late_only_after_the_grace():
    assert tables_of(SMALL.frame(), "2023-08-07")["alerts"].is_empty()
    assert one(tables_of(SMALL.frame(), "2023-08-08")["alerts"])["message"] == "No rows have arrived for July 2023."


def test_a_limit_is_judged_on_the_interval():
    def broken(cases, **limit):
        world = World(cases, 7, groups=SEX)
        return (
            simulated(world, limit=[{"metric": "tpr", "min": 0.52, **limit}])["alerts"]
            .select("kind", "subgroup", "severity")
            .rows()
        )

    assert broken(10_000, severity="info") == [("limit", "F", "info")]
    assert broken(10_000, min=0.4) == []
    world = World(150, 7, groups=SEX)
    few = simulated(world, limit=[{"metric": "tpr", "min": 0.52}])
    women = one(few["metrics"], metric="tpr", subgroup="F")
    assert women["value"] < 0.52 < women["upper"] and few["alerts"].is_empty()


@pytest.mark.parametrize(("flag_is", "subgroups"), [("benefit", ["F"]), ("adverse", [])])
def test_the_adverse_impact_ratio_is_of_the_favourable_result(flag_is, subgroups):
    found = simulated(
        World(5000, 7, groups=SEX),
        model={"flag_is": flag_is},
        limit=[{"metric": "adverse_impact_ratio", "min": 0.8}],
    )
    assert found["alerts"]["subgroup"].to_list() == subgroups


def test_a_subgroups_change_is_seen_after_everyones():
    found = alerts(
        Change("scores_moved", 6, size=-1),
        Change("scores_moved", 8, where=BLACK, size=-0.4),
        world=World(60_000, 10),
    )
    assert opened(found) == [("fairness", "Black"), ("population", "(all)")]


def test_both_subgroups_of_an_attribute_can_have_their_own_alerts():
    found = alerts(
        Change("scores_moved", 6, where={"sex": "F"}),
        Change("outcomes_moved", 8, where={"sex": "M"}, size=0.8),
    )
    assert opened(found) == [("fairness", "F"), ("fairness", "M")]


def test_an_alert_stays_open_while_part_of_the_change_remains():
    changes = (
        Change("scores_moved", 6, 8, {"race": "Other"}, -1),
        Change("scores_moved", 8, where={"race": "Other"}, size=-0.35),
    )
    assert alerts(*changes, world=World(5000, 16)).select("subgroup", "state").rows() == [("Other", "open")]


def test_a_shift_in_one_attributes_shares_does_not_alert_on_another():
    world = World(40_000, 9, groups={**SEX, "race": {"White": (0.5, 0), "Black": (0.5, 1)}})
    black = pl.col("race") == "Black"
    frame = world.frame().with_columns(
        sex=pl.when(black).then(pl.when(ROW % 5 > 0).then(pl.lit("F")).otherwise("sex")).otherwise("sex")
    )
    assert simulated(world, frame=frame.filter((month(7) <= TIME) | ~black | (ROW % 3 == 0)))["alerts"].is_empty()


def test_a_subgroup_that_loses_all_its_positives_is_critical():
    found = simulated(
        WORLD,
        frame=WORLD.frame().with_columns(died=pl.when(month(9) <= TIME, race="Black").then(0).otherwise("died")),
    )["alerts"]
    assert sorted(found.select("topic", "subgroup", "severity").rows()) == [
        ("change", "Black", "critical"),
        ("no_positives", "Black", "warning"),
    ]
