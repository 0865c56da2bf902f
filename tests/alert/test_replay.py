"""When alerts open and how they end."""

from dataclasses import replace

import polars as pl
from fairdrift.pipeline.simulate.world import Change, World

from ..support import Project, assert_same, month, one, simulated
from .worlds import BLACK, TIME, WORLD, alerts, opened


def test_a_slow_drift_is_caught():
    assert opened(alerts(Change("outcomes_moved", 6, where=BLACK, ramp=18), world=replace(WORLD, periods=18))) == [
        ("fairness", "Black")
    ]


def test_an_alert_resolves_after_recovery_and_does_not_reopen():
    found = one(alerts(Change("scores_moved", 7, 10, BLACK), world=replace(WORLD, periods=22)), subgroup="Black")
    assert (found["state"], found["evidence_from"], found["evidence_to"]) == ("resolved", month(7), month(9))
    assert month(10) < found["resolved_period"] <= month(12)


def test_an_alert_never_resolves_on_missing_data():
    world = replace(WORLD, periods=14, changes=[Change("scores_moved", 7, 9, BLACK)])

    def state(frame):
        return one(simulated(world, frame=frame)["alerts"], kind="fairness", subgroup="Black")["state"]

    assert state(world.frame()) == "resolved"
    assert state(world.frame().filter((TIME < month(9)) | (pl.col("race") != "Black"))) == "open"


def test_an_alert_stays_open_while_part_of_the_change_remains():
    changes = (
        Change("scores_moved", 6, 8, {"race": "Other"}, -1),
        Change("scores_moved", 8, where={"race": "Other"}, size=-0.35),
    )
    assert alerts(*changes, world=World(5000, 16)).select("subgroup", "state").rows() == [("Other", "open")]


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
    events = monthly.tables()["alert_history"].group_by("alert_id", maintain_order=True).agg("event")["event"]
    of_scores, of_outcomes = events.to_list()
    assert of_scores[:2] == ["opened", "cause_found"] and of_scores[-1] == "resolved"
    assert of_outcomes[0] == "opened" and "resolved" not in of_outcomes
