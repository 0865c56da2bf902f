"""What the pandera schemas of rows, tallies and tables share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pandera.polars as pa
import polars as pl
from pandera.config import ValidationDepth, config_context


@contextmanager
def full_validation() -> Iterator[None]:
    """Check values whatever the environment says: some PANDERA_ variables turn that off."""
    with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
        yield


def frame_check(name: str, conditions: Iterable[pl.Expr]) -> pa.Check:
    """That no condition is false in any row. It gives one answer for the whole frame, so a failure quotes no row."""
    valid = pl.all_horizontal(condition.all() for condition in conditions)
    return pa.Check(lambda data: data.lazyframe.select(valid).collect(engine="in-memory").item(), name=name)
