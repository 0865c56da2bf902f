"""Checking a batch of rows against the pandera schema, and counting those that fail."""

import polars as pl
from pandera.errors import SchemaError

from ...schemas.published import full_validation
from ...schemas.rows import row_rules, row_schema
from ...schemas.scoring import Scoring


def validate_rows(rows: pl.DataFrame, scoring: Scoring) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """The valid rows, and the others' `day` with a column for each rule that says whether they broke it."""
    decision = "decision" in rows.columns
    try:
        with full_validation():
            row_schema(scoring, decision).validate(rows)
    except SchemaError as error:
        if getattr(error.check, "name", None) != "row_rules":
            raise
        rules = row_rules(scoring, decision)
        valid = rows.select(pl.all_horizontal(rules.values())).to_series()
        dated = pl.when(rules["time_placeholder"]).then("day")
        return rows.filter(valid), rows.filter(~valid).select(dated, **{name: ~rule for name, rule in rules.items()})
    return rows, None
