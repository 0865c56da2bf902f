"""A version that others have taken over from."""

import polars as pl
import pytest
from fairdrift.pipeline.simulate.world import Change, World

from ..support import SEX, month, one, tables_of
from ..webhook import HOOK, titles, webhook
from .worlds import ROW, TIME

CHANGES = [Change("scores_moved", 0, size=-0.8), Change("scores_moved", 3, where={"sex": "F"}, size=-1)]
ROWS = World(2000, 9, groups=SEX, changes=CHANGES).frame()
SECTIONS = {"columns": {"version": "version"}, "limit": [{"metric": "tpr", "min": 0.9, "attribute": "(all)"}]}
# The old version's last month is May.
LATER = TIME >= month(5)


def versions(is_new):
    return ROWS.with_columns(version=pl.when(is_new).then(pl.lit("new")).otherwise(pl.lit("old")))


def test_its_alerts_close_with_a_note_and_stay_closed(project, port):
    project.write(versions(LATER)).configure(notify=HOOK, **SECTIONS)
    with webhook(port) as received:
        before = project.run(as_of="2023-08-07")["alerts"].filter(version="old")
        project.run(as_of="2023-08-08")
        tables = project.run(as_of=month(9))
    assert {"fairness", "miscalibrated", "limit"} <= set(before["kind"]) and set(before["state"]) == {"open"}
    after = tables["alerts"].filter(version="old")
    assert sorted(after["alert_id"]) == sorted(before["alert_id"]) and set(after["resolved_period"]) == {month(6)}
    note = "Version old is retired: other versions scored the cases of June 2023 to July 2023."
    later_events = (
        tables["alert_history"].filter(pl.col("event") != "opened").join(after.select("alert_id"), on="alert_id")
    )
    assert later_events.select("event", "note").rows() == [("resolved", note)] * after.height
    assert titles(received)[1].endswith("resolved") and note in received[1]["message"]
    assert one(tables["alerts"], version="new", kind="data")["state"] == "open"


@pytest.mark.parametrize(
    ("frame", "state"),
    [
        pytest.param(versions((TIME >= month(3)) & (ROW % 2 == 0) | (TIME >= month(8))), "open", id="a month late"),
        pytest.param(versions(LATER).filter(~LATER), "open", id="the feed stopped"),
        pytest.param(versions(LATER).filter(~LATER | (ROW % 10 == 0)), "open", id="only a trial goes on"),
        pytest.param(versions(LATER & (TIME < month(8))), "open", id="rolled back"),
        pytest.param(versions(LATER & (ROW % 1000 > 0)), "resolved", id="a few strays"),
    ],
)
def test_only_a_version_that_was_replaced_is_retired(frame, state):
    assert one(tables_of(frame, "2023-10-20", **SECTIONS)["alerts"], version="old", kind="limit")["state"] == state
