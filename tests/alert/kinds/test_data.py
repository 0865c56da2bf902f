"""The rules about the feed and about slices."""

import polars as pl
import pytest

from ...support import SMALL, month, one, tables_of
from ..worlds import LATE, ROW, TIME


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


@pytest.mark.parametrize(("women_when", "topic"), [(LATE, "new_subgroup"), (~LATE, "vanished_subgroup")])
def test_a_subgroup_that_comes_or_goes_opens_a_data_alert(women_when, topic):
    frame = SMALL.frame().with_columns(sex=pl.when(women_when).then("sex").otherwise(pl.lit("M")))
    found = tables_of(frame)["alerts"].filter(kind="data")
    assert found.select("topic", "subgroup", "opened_period").rows() == [(topic, "F", month(4))]
