"""Values that would take a guess are counted by file and column, and never quoted."""

import polars as pl
import pytest

from ..support import SMALL

ROW = pl.int_range(pl.len())
FRAME = SMALL.frame().with_columns(pl.col("died", "scored_at").cast(pl.String), id=ROW)


def spoiled(column, rows):
    return pl.when(ROW < rows).then(pl.lit("SECRET")).otherwise(column).alias(column)


@pytest.mark.parametrize("sections", [{}, {"columns": {"id": "id"}}], ids=["file by file", "by id"])
def test_every_fault_of_the_file_that_has_them_is_told(project, sections):
    FRAME[:1000].write_parquet(project.data / "good.parquet")
    FRAME[1000:].with_columns(spoiled("scored_at", 2), spoiled("died", 3)).write_parquet(project.data / "bad.parquet")
    times, outcomes = project.configure(**sections).refusal().splitlines()
    assert "bad.parquet: column `scored_at` has dates that are not ISO" in times and times.endswith("2 rows.)")
    assert "bad.parquet: column `died` has values other than" in outcomes and outcomes.endswith("3 rows.)")
    assert "SECRET" not in times + outcomes
