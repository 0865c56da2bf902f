"""A small monitor with weights, segments, tiers, inputs, lost follow-up, early reads and lead times."""

from dataclasses import replace

import polars as pl
from polars.testing import assert_frame_equal

from .support import RESULTS, SMALL, tables_of

_row, _died = pl.int_range(pl.len()), pl.col("died") == 1
# One survivor in eleven is lost before the horizon.
_days = pl.when(_died).then(1 + _row % 19).when(_row % 11 == 0).then(3 + _row % 13).otherwise(20)
ROWS = pl.concat(
    rows.with_columns(
        pl.col("risk").round(2),
        w=1 + _row % 3,
        days=_days,
        ward=pl.format("ward {}", _row % 2),
        pulse=60 + _row % 7 + (40 * pl.col("risk")).round(),
    )
    for rows in replace(SMALL, cases=500).by_period()
)
SECTIONS = {
    "columns": {"weight": "w", "segment": "ward", "inputs": ["pulse", "site"], "follow_up_days": "days"},
    "model": {"outcome_horizon_days": 20, "early_days": [7], "tiers": {"high": 0.5}},
}


def assert_figures_of_the_rows(tables):
    """As one process gives them from one frame, but for rounding: weighted sums depend on the order of adding."""
    metrics = tables["metrics"].drop_nulls("value")
    assert {"ward 0", "ward 1"} < set(metrics["segment"]) and "high" in metrics["tier"]
    assert "lead_time_hours" in metrics["metric"]
    assert tables["early"]["prevalence"].count() and tables["inputs"]["psi"].count()
    expected = tables_of(ROWS, **SECTIONS)
    for name in RESULTS:
        found, wanted = (source[name].drop("retained", strict=False) for source in (tables, expected))
        assert_frame_equal(found, wanted, check_row_order=False, rel_tol=0, abs_tol=1e-9)
