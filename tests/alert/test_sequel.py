"""What follows an open alert: a further change, a recovery, or neither."""

from dataclasses import replace

import polars as pl
import pytest
from fairdrift.pipeline.simulate.world import Change, World

from benchmarks.studies.histories import alerts_on_the_change, seeded

from ..support import command, month, simulated
from .worlds import BLACK, alerts, changes_in

LONG = World(10_000, 18)


def history(*changes, world=LONG, **more):
    found = changes_in(alerts(*changes, world=world, baseline=4, **more))
    return found.sort("opened_period").select("subgroup", "opened_period", "state").rows()


@pytest.mark.parametrize("where", [BLACK, {"sex": "F"}, {}], ids=str)
@pytest.mark.parametrize(
    ("first", "second"),
    [("outcomes_moved", "scores_moved"), ("scores_moved", "scores_moved"), ("negatives", "outcomes_moved")],
)
def test_a_further_change_is_a_new_alert_in_its_first_month(first, second, where):
    name = "".join(where.values()) or "(all)"
    found = history(Change(first, 7, where=where), Change(second, 12, where=where))
    assert found == [(name, month(7), "open"), (name, month(12), "open")]


def test_an_acknowledged_alert_does_not_hide_a_broken_input(project):
    world = replace(
        LONG,
        periods=12,
        changes=[Change("outcomes_moved", 5, where=BLACK), Change("scores_moved", 11, where=BLACK, size=1.1)],
    )
    project.write(world.frame()).configure(world)
    for alert_id in project.run(as_of=month(11))["alerts"]["alert_id"]:
        command("alerts", "ack", project.config, alert_id)
    assert project.attempt("--fail-on", "critical", as_of=month(11)).status == 0
    assert project.attempt("--fail-on", "critical", as_of=month(12)).status == 3


def test_a_further_change_that_ends_leaves_the_first_open():
    found = history(Change("outcomes_moved", 5, where=BLACK), Change("scores_moved", 10, 13, BLACK))
    assert found == [("Black", month(5), "open"), ("Black", month(10), "resolved")]


def test_both_resolve_once_the_slice_is_back_at_the_baseline():
    found = history(Change("risk_profile", 5, 13, BLACK), Change("scores_moved", 9, 13, BLACK))
    assert [state for *_, state in found] == ["resolved"] * 2


def test_a_change_that_begins_within_a_month_is_one_alert():
    assert len(history(Change("scores_moved", 7, where=BLACK, size=-1, ramp=2))) == 1


def test_scores_that_come_back_resolve_nothing_while_the_prevalence_stays_away():
    found = history(Change("risk_profile", 5, 9, size=0.8), Change("outcomes_moved", 9, size=0.8))
    assert found[0] == ("(all)", month(5), "open")


def test_a_recalibration_closes_the_change_in_calibration():
    found = history(Change("outcomes_moved", 5), Change("scores_moved", 11, size=0.5))
    assert found == [("(all)", month(5), "resolved"), ("(all)", month(11), "open")]


def test_everyones_change_is_seen_when_every_subgroup_of_an_attribute_has_an_alert():
    found = history(
        Change("scores_moved", 4, where={"sex": "F"}),
        Change("outcomes_moved", 8, where={"sex": "M"}, size=0.8),
        Change("risk_profile", 13),
    )
    assert [row[:2] for row in found] == [("F", month(4)), ("M", month(8)), ("(all)", month(13))]


@pytest.mark.parametrize(("own", "named"), [(0, []), (-0.9, []), (-2, ["Black"])])
def test_when_everyone_moves_a_subgroup_is_named_only_if_it_moves_far_further(own, named):
    changes = Change("scores_moved", 7, size=-0.6), Change("scores_moved", 7, where=BLACK, size=own + 0.6)
    assert sorted(name for name, *_ in history(*changes, world=World(40_000, 10))) == ["(all)", *named]


def test_a_rare_subgroups_alert_resolves_though_no_one_month_can_be_tested():
    world = World(200, 30, changes=[Change("scores_moved", 6, 12, {"race": "Other"}, size=3)])
    found = simulated(world, baseline=6)["alerts"].filter(pl.col("evidence_from") < month(12), kind="fairness")
    assert found.select("subgroup", "state").rows() == [("Other", "resolved")]


def test_lasting_changes_near_the_limit_of_detection_do_not_resolve():
    worlds = seeded(World(1200), 14, 12, Change("outcomes_moved", 12, where=BLACK))
    found = [alerts_on_the_change(world) for world in worlds]
    assert sum(count > 0 for count, _ in found) >= 10 and not any(resolved for _, resolved in found)


def test_a_recalibration_that_is_rolled_back_is_no_mere_resolution():
    changes = Change("scores_moved", 0, size=0.8), Change("scores_moved", 7, 12, size=-0.8)
    found = changes_in(alerts(*changes, world=LONG, baseline=4)).sort("opened_period")
    assert found.select("severity", "state", "evidence_from").rows() == [
        ("info", "resolved", month(7)),
        ("critical", "open", month(12)),
    ]


def test_under_seasons_a_further_rise_is_not_told_as_the_seasons_fall():
    changes = Change("risk_profile", 14, size=0.5), Change("risk_profile", 19, size=0.5)
    found = changes_in(alerts(*changes, world=World(6000, 22, season=0.7), baseline=12)).sort("opened_period")
    first, second = found["message"]
    assert "against August 2023 to October 2023" in second and "fell from" not in second
    assert first.endswith("A later alert tells what followed.")
