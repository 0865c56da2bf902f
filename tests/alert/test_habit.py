"""Feeds that skip periods."""

from datetime import date

import polars as pl
import pytest
from fairdrift.pipeline import evaluate
from fairdrift.pipeline.alert.feed_rules import volume
from fairdrift.pipeline.cube.ledger import PeriodLedger
from fairdrift.schemas.config import load_settings

from ..support import month, one, public_data, settings


def late(marks):
    """`x` is a month with rows. The first seven are the baseline. Gives each alert's first and last late month."""
    rows = {month(number): 1000 for number, mark in enumerate(marks) if mark == "x"}
    as_of = month(len(marks)).replace(day=20)
    ledger = PeriodLedger(load_settings(settings(baseline=7)), as_of, as_of, rows, {}, {})
    return [(alert.evidence_from, alert.evidence_to) for alert in volume(ledger)]


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        pytest.param("x.x.x.x.x.x.", [], id="every other month"),
        pytest.param("x.x.x.x.x..", [(10, 10)], id="then two"),
        pytest.param("x.x.x.x.x......", [(10, 14)], id="then no more"),
        pytest.param("xxxxxxx.xx.xx.xx.xx.", [(7, 7), (10, 10), (13, 13)], id="a new habit"),
        pytest.param("x.x.x." + "x" * 13 + ".", [(19, 19)], id="a habit long given up"),
        pytest.param("xxxxxxx.xxxx" * 3 + "x.", [(7, 7), (19, 19), (37, 37)], id="every August"),
    ],
)
def test_only_a_skip_beyond_the_habit_is_late(marks, expected):
    assert late(marks) == [(month(first), month(last)) for first, last in expected]


def test_a_survey_of_every_other_year_is_late_only_when_it_missed_two():
    path = public_data("gss/data")
    rows = pl.read_parquet(path)
    alert = one(evaluate(rows, path.with_name("monitor.toml"), "2025-01-01")["alerts"], topic="volume")
    assert set(rows["time"].dt.year()) & {2018, 2019, 2020, 2021} == {2018, 2021}
    assert alert["evidence_from"] == date(2020, 1, 1)
    assert "for 2020. The feed usually skips no more than 1 period in a row." in alert["message"]
