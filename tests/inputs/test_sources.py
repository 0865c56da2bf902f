"""A broken input is named however the cases arrive."""

import polars as pl
from fairdrift.pipeline import evaluate

from ..support import month
from .support import COLUMNS, LATE, SETTINGS, cases, changes, monitored, when

STUCK = cases(1000, **when(LATE, 1.9, "lactate"))


def suspects(tables):
    return [alert["suspect_input"] for alert in changes(tables)]


def test_only_the_version_that_uses_the_input_is_alerted():
    other = STUCK.with_columns(version=pl.lit("by age"), risk=1 / (1 + (3.5 - 0.035 * pl.col("age")).exp()))
    rows = pl.concat([STUCK.with_columns(version=pl.lit("full")), other])
    found = changes(monitored(rows, columns={**COLUMNS, "version": "version"}))
    assert [(alert["version"], alert["suspect_input"]) for alert in found] == [("full", "lactate")]


def test_against_a_baseline_source(tmp_path):
    STUCK.filter(pl.col("scored_at") < month(3)).drop("scored_at").write_parquet(path := tmp_path / "test.parquet")
    settings = SETTINGS | {"periods": {}, "baseline_source": {"path": str(path)}}
    assert suspects(evaluate(STUCK.filter(pl.col("scored_at") >= month(3)), settings, month(6))) == ["lactate"]


def test_a_lost_link_shows_in_joined_outcomes():
    rows = cases(**when(LATE, pl.col("lactate").reverse(), "lactate")).with_row_index("id")
    columns = SETTINGS["columns"] | {"id": "id", "outcome": None}
    settings = SETTINGS | {"columns": columns, "outcomes": {"path": "unread.parquet", "label": "died"}}
    assert suspects(evaluate(rows.drop("died"), settings, month(6), rows.select("id", "died").reverse())) == ["lactate"]


def test_with_decisions_and_no_score():
    rows = STUCK.with_columns(referred=pl.col("risk") > 0.3).drop("risk")
    columns = SETTINGS["columns"] | {"score": None, "decision": "referred"}
    settings = SETTINGS | {"columns": columns, "model": {"outcome_horizon_days": 0}}
    assert suspects(evaluate(rows, settings, month(6))) == ["lactate"]


def test_too_many_cells_are_refused_while_counting(project, monkeypatch):
    monkeypatch.setattr("fairdrift.pipeline.count.room.MAX_SLICE_PERIODS", 4 * 2)
    monkeypatch.delattr("fairdrift.pipeline.stages.assemble")
    outcome = project.configure(columns=COLUMNS).write(STUCK).attempt()
    assert outcome.status == 2 and "slices times the periods" in outcome.err
