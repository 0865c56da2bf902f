"""The schemas of the published tables."""

import polars as pl
import pytest
from fairdrift.schemas.published import table_schema
from pandera.errors import SchemaError

from ..support import SMALL, tables_of


@pytest.mark.parametrize(
    "fault", [{"value": float("inf")}, {"status": pl.lit("fine")}, {"subgroup": pl.lit(None, pl.String)}]
)
def test_a_table_that_breaks_its_schema_is_refused(fault):
    metrics = tables_of(SMALL.frame())["metrics"]
    table_schema("metrics").validate(metrics)
    with pytest.raises(SchemaError):
        table_schema("metrics").validate(pl.concat([metrics, metrics.head(1).with_columns(**fault)]))
