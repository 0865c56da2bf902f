"""Scores that predict far too many positives, or far too few."""

import numpy as np
import polars as pl
import pytest
from fairdrift.pipeline import evaluate
from fairdrift.pipeline.alert.kinds import miscalibrated
from fairdrift.pipeline.simulate.world import Change, World

from ...support import SEX, month, one, public_data
from ..worlds import BLACK, CROSSED, ROW, alerts
from .support import found_by, seasons

TOO_LOW = Change("scores_moved", 0, size=-0.7)


def found(*changes, cases=2500, periods=6, seed=0, **more):
    return found_by(miscalibrated, World(cases, periods, changes=changes, seed=seed), **more)


@pytest.mark.parametrize(("size", "verb"), [(-0.7, "understated"), (0.7, "overstated")])
def test_everyones_miscalibration_from_the_start_is_one_alert_with_the_rows_figures(size, verb):
    world = World(2500, 6, changes=[Change("scores_moved", 0, size=size)])
    (alert,) = found_by(miscalibrated, world, columns=CROSSED)
    observed, expected = world.frame().select("died", "risk").sum().row(0)
    assert (alert.subgroup, alert.opened_period, alert.evidence_from) == ("(all)", month(5), month(0))
    assert alert.message.startswith(
        f"For everyone in the baseline, the scores {verb} the risk: they predicted {expected:,.0f} positives, "
        f"and there were {observed:,}. Observed/expected was {observed / expected:.2f} "
    )
    assert "sex = F" in alert.echoes


@pytest.mark.parametrize(
    ("changes", "subgroups"),
    [
        ([Change("scores_moved", 0, where=BLACK, size=-1)], ["Black"]),
        # It takes everyone's ratio outside too.
        ([Change("scores_moved", 0, where={"sex": "M"}, size=-1.2)], ["M"]),
        ([TOO_LOW, Change("scores_moved", 0, where=BLACK, size=-1)], ["(all)", "Black"]),
        ([Change("scores_moved", 0, size=-0.2)], []),
    ],
)
def test_a_subgroup_has_an_alert_only_for_what_is_its_own(changes, subgroups):
    assert [alert.subgroup for alert in found(*changes, cases=5000, columns=CROSSED)] == subgroups


def test_scores_that_are_not_probabilities_are_not_judged():
    assert found(TOO_LOW, model={"probability": False}) == []


def test_seasons_and_uneven_months_seldom_open_one_wherever_a_short_baseline_falls():
    opened = []
    for phase in range(12):
        shifts = np.random.default_rng(phase).normal(0, 0.15, 15)
        uneven = [Change("outcomes_moved", n, n + 1, size=shift) for n, shift in enumerate(shifts)]
        opened += found(*seasons(15, phase), *uneven, cases=4000, periods=15, baseline=3, columns=CROSSED)
    assert len(opened) <= 1 and all(alert.resolved_period for alert in opened)


@pytest.mark.parametrize("phase", [0, 4, 8])
def test_a_lasting_miscalibration_does_not_resolve_in_its_good_season(phase):
    (alert,) = found(Change("outcomes_moved", 0, size=0.6), *seasons(30, phase), periods=30, seed=phase)
    assert alert.resolved_period is None


def test_a_recalibration_resolves_it_for_good():
    (alert,) = found(Change("scores_moved", 0, 12, size=-0.7), periods=24)
    assert month(13) <= alert.resolved_period <= month(15)


@pytest.mark.parametrize(("cases", "subgroups"), [(10, []), (30, ["X"])])
def test_a_handful_gets_no_alert(cases, subgroups):
    world = World(2500, 6, groups=SEX)
    rare = ROW % (15_000 // cases) == 0
    theirs = {"sex": pl.lit("X"), "died": 1, "risk": 0.02}
    frame = world.frame().with_columns(
        **{name: pl.when(rare).then(value).otherwise(name) for name, value in theirs.items()}
    )
    assert [alert.subgroup for alert in found_by(miscalibrated, world, frame=frame)] == subgroups


def test_figures_that_the_tables_withhold_are_not_told():
    (alert,) = found(TOO_LOW, privacy={"small_count": 5000})
    assert alert.message == "For everyone in the baseline, the scores understated the risk; its figures are withheld."


def test_a_change_that_another_alert_tells_does_not_page_again():
    table = alerts(Change("scores_moved", 6, size=-0.9), world=World(2500, 20, groups=SEX))
    assert table.filter(pl.col("severity") != "info")["kind"].to_list() == ["population"]
    assert one(table, kind="miscalibrated")["message"].endswith("See also the `population` alert.")
    from_the_start = alerts(TOO_LOW, world=World(2500, 6, groups=SEX))
    assert from_the_start.select("kind", "severity").rows() == [("miscalibrated", "warning")]


def test_the_banks_alert_gives_what_its_rows_show():
    path = public_data("bank/data")
    rows = pl.read_parquet(path)
    table = evaluate(rows, path.with_name("monitor.toml"), "2010-12-01")["alerts"]
    alert = one(table, kind="miscalibrated", state="open")
    observed, expected = rows.filter(pl.col("time") >= pl.date(2009, 12, 1)).select("outcome", "score").sum().row(0)
    assert "December 2009 to November 2010" in alert["message"]
    assert f"predicted {expected:,.0f} positives, and there were {observed:,.0f}." in alert["message"]
