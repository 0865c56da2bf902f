"""Periods in order, and the spans that pool them."""

from datetime import date

import pytest
from fairdrift.pipeline.cube.ledger import PeriodLedger
from fairdrift.pipeline.cube.timeline import Timeline
from fairdrift.schemas.config import load_settings
from fairdrift.schemas.names import Status

from ..support import month, settings


def timeline_of(numbers, as_of, invalid=(), **model):
    """The first three months are the baseline."""
    given = load_settings(settings(model=model))
    rows = {month(number): 100 for number in numbers}
    failures = {month(number): {"invalid_rows": 5} for number in invalid}
    return Timeline(PeriodLedger(given, as_of, as_of, rows, failures, {}), given.scoring(), set(rows), True)


def span(timeline, name, number, spans="spans"):
    (found,) = [one for one in getattr(timeline, spans) if (one.span, one.period) == (name, month(number))]
    return found


@pytest.mark.parametrize(
    ("numbers", "today", "expected"),
    [
        ([0, 3], 4, [0, 1, 2, 3]),
        ([0, 25], 26, range(26)),
        ([0, 26], 27, [0, 26]),
        ([0, 1], 5, range(5)),
        ([0, 1], 6, [0, 1]),
    ],
    ids=["gap", "longest gap", "stray date", "late", "old data"],
)
def test_empty_periods_are_filled_in_unless_they_are_too_many(numbers, today, expected):
    assert timeline_of(numbers, month(today)).starts == [month(number) for number in expected]


def test_a_span_is_of_calendar_periods_without_the_empty_and_the_invalid():
    timeline = timeline_of([0, 1, 2, 4, 5], month(6), invalid=[4])
    assert [span(timeline, "last_3", number).scores for number in (2, 4, 5)] == [(0, 1, 2), (2,), (5,)]
    assert [span(timeline, "period", number).score_status for number in (3, 4)] == [Status.no_data, Status.invalid]
    assert span(timeline, "all", 5).scores == (0, 1, 2, 5)


def test_outcomes_wait_for_the_horizon_and_all_takes_only_the_final_periods():
    timeline = timeline_of(range(6), date(2023, 6, 15), outcome_horizon_days=45)
    assert timeline.final.tolist() == [True] * 4 + [False] * 2
    assert [span(timeline, "last_3", number).outcome_status for number in (3, 4)] == [Status.ok, Status.pending]
    to_date = span(timeline, "all", 5)
    assert (to_date.score_status, to_date.outcome_status, to_date.outcomes) == (Status.partial, Status.ok, (0, 1, 2, 3))


def test_spans_that_are_compared_with_the_baseline_never_reach_into_it():
    timeline = timeline_of(range(6), month(6))
    assert timeline.baseline == (0, 1, 2)
    assert span(timeline, "last_12", 4, "compared_spans").scores == (3, 4)


def test_a_window_has_a_threshold_only_if_one_held_throughout():
    timeline = timeline_of(range(6), month(6), threshold_changes=[{"since": date(2023, 5, 15), "threshold": 0.2}])
    assert [timeline.threshold(window) for window in ((2, 3), (4,), (5,), (3, 5))] == [0.3, None, 0.2, None]
    assert [timeline.scoring.thresholds[timeline.cut(window)] for window in ((3,), (3, 4))] == [0.3, 0.2]
