"""Reading the valid cases again, for advice that counts cannot give. None is stored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np
import polars as pl

from ...schemas.names import ALL, AND
from ...schemas.periods import Calendar
from ...schemas.rows import DAYS_SEEN, WEIGHT, cases_in_row, is_flagged, is_scored, row_rules, stands_for_cases
from ...schemas.settings import Settings
from ..count.versions import by_version
from ..cube.slices import Slice
from ..read.batches import Batches
from ..read.columns import label_column
from ..read.inputs import input_column
from ..read.units import open_unit
from ..read.values import fold
from ..stats.arrays import Array
from ..system.caching import cached_property
from .reopened import Progress, Reopened

# More rows, or more values in all, are sampled, which keeps memory under about 2 GB.
_MOST_ROWS, _MOST_VALUES = 4_000_000, 60_000_000
_ALL_UNITS = 2**64 - 1


@dataclass(frozen=True)
class Rows:
    """Cases with their `day`, `period`, `version`, `score`, `flagged`, `cases` and `weight`, labels and inputs.

    `outcome` is null unless it is final. `unit` is a hash of the id, or else of all that was known at scoring, so rows
    that may not be independent share it.
    """

    frame: pl.DataFrame
    # Those that they were read with, which name the columns of the labels and the inputs.
    settings: Settings
    spellings: Mapping[str, Mapping[str, str]]
    # The share of the cases that were kept.
    share: float

    def __len__(self) -> int:
        return self.frame.height

    def __getitem__(self, column: str) -> Array:
        return self.frame[column].to_numpy()

    def where(self, *conditions: pl.Expr | Array) -> Self:
        return replace(self, frame=self.frame.filter(*conditions))

    @cached_property
    def mass(self) -> Array:
        return self["cases"] * self["weight"]

    @cached_property
    def squared(self) -> Array:
        """The sum of the squared weights of each row's cases."""
        return self.mass * self["weight"]

    @property
    def as_equal_cases(self) -> Array:
        """The weights, scaled to as many equal cases as they are worth."""
        return self.mass * self.mass.sum() / self.squared.sum()

    @property
    def periods(self) -> list[date]:
        return sorted(self.frame["period"].unique())

    @property
    def untouched(self) -> Array:
        """Whether care cannot have changed the outcome."""
        if "treated" not in self.frame.columns:
            return np.ones(len(self), bool)
        return ~self["flagged"] & (self.frame["treated"].fill_null(0) == 0).to_numpy()

    def labels(self, column: str) -> pl.Series:
        """As they are written in the source."""
        return self.frame[label_column(self.settings, column)]

    def subgroups(self, column: str) -> dict[str, list[str | None]]:
        """Each label as it is shown, with its spellings."""
        found: dict[str, list[str | None]] = {}
        for spelling in self.labels(column).unique().cast(pl.String).sort(nulls_last=True):
            found.setdefault(self.spellings[column][fold(spelling or "")], []).append(spelling)
        return found

    def shown(self, column: str) -> pl.Series:
        names = {spelling or "": name for name, own in self.subgroups(column).items() for spelling in own}
        return self.labels(column).cast(pl.String).fill_null("").replace_strict(names, return_dtype=pl.String)

    def slices(self) -> Iterator[tuple[Slice, tuple[tuple[str, str], ...], Array]]:
        """Each slice that has cases, with the columns and labels that make it, and its rows."""
        columns = self.settings.columns
        numbered = pl.DataFrame(
            {str(place): self.shown(name) for place, name in enumerate(columns.slicing)} | {"row": np.arange(len(self))}
        )
        yield Slice(ALL, ALL), (), np.arange(len(self))
        for within in [(), *([(columns.segment,)] if columns.segment else [])]:
            for attribute, parts in columns.with_everyone.items():
                names = (*within, *parts)
                if not names or len(set(names)) < len(names):
                    continue
                keys = [str(columns.slicing.index(name)) for name in names]
                groups = numbered.group_by(keys).agg("row").sort(keys)
                for labels, rows in zip(groups.select(keys).rows(), groups["row"], strict=True):
                    one = Slice(attribute, AND.join(labels[len(within) :]) or ALL, *labels[: len(within)])
                    yield one, tuple(zip(names, labels, strict=True)), rows.to_numpy()


def read_rows(
    monitor: Reopened, periods: Mapping[str, Sequence[date]], progress: Progress, inputs: Sequence[str] = ()
) -> Rows:
    """The cases of each version's `periods`. Of `inputs`, a group or case-mix column is read as numbers."""
    columns = monitor.settings.columns.model_copy(update={"inputs": list(inputs)})
    settings = monitor.settings.model_copy(update={"columns": columns})
    numeric = monitor.binning.numeric_inputs | {name for name in inputs if name not in monitor.binning.inputs}
    most = min(_MOST_ROWS, _MOST_VALUES // max(len(inputs) + len(columns.labelled), 1))
    units, frames, highest = monitor.units, [], _ALL_UNITS
    for number, unit in enumerate(units):
        progress(f"{settings.name}: read the rows", number / len(units))
        with open_unit(unit, settings) as opened:
            for batch in Batches(opened, settings, monitor.binning.bands, numeric, monitor.as_of, also=("id", "time")):
                for version, rows in by_version(batch, settings):
                    if version in periods:
                        cases = _cases(rows, monitor, settings, version, periods[version])
                        frames.append(cases.filter(pl.col("unit") <= highest))
                while sum(frame.height for frame in frames) > most:
                    highest //= 2
                    frames = [frame.filter(pl.col("unit") <= highest) for frame in frames]
    frame = pl.concat(frames, how="diagonal_relaxed", rechunk=True)
    return Rows(frame, settings, monitor.assembled.naming.spellings, highest / _ALL_UNITS)


def _cases(
    rows: pl.DataFrame, monitor: Reopened, settings: Settings, version: str, periods: Sequence[date]
) -> pl.DataFrame:
    scoring, calendar, day = settings.scoring(version), Calendar(settings.periods.length), pl.col("day")
    period_of = {one: calendar.floor(one) for one in rows["day"].unique().drop_nulls() if one < monitor.as_of}
    period_of = {one: period for one, period in period_of.items() if period in periods}
    is_valid = [rule.fill_null(True) for rule in row_rules(scoring, frozenset(rows.columns)).values()]
    rows = rows.filter(
        day.is_in(list(period_of)),
        is_scored(scoring, settings.model.no_score),
        stands_for_cases(rows.columns),
        *is_valid,
    )

    labels = [label_column(settings, name) for name in settings.columns.labelled]
    inputs = [input_column(settings, name) for name in settings.columns.inputs]
    unit = pl.struct("day", "score", pl.col(labels).cast(pl.String), *inputs).hash()
    if "id" in rows.columns:
        unit = pl.when(pl.col("id").is_null()).then(unit).otherwise(pl.col("id").cast(pl.String).hash())
    period = day.replace_strict(period_of, default=None, return_dtype=pl.Date)
    is_final = period.is_in([one for one in periods if monitor.assembled.ledger.is_final(one)])
    return rows.select(
        "day",
        "score",
        pl.col("^treated$"),
        pl.when(is_final).then(pl.col(f"^{DAYS_SEEN}$")),
        pl.col(labels).cast(pl.String).cast(pl.Categorical),
        # Half the memory, and as DuckDB compares a column of them with a number.
        *(pl.col(name).cast(pl.Float32 if rows[name].dtype.is_float() else pl.Categorical) for name in inputs),
        time=pl.col("time").cast(pl.Datetime("us")),
        period=period,
        version=pl.lit(version, pl.Categorical),
        outcome=pl.when(is_final).then("outcome").cast(pl.Float64),
        flagged=is_flagged(scoring, day),
        cases=cases_in_row(rows.columns).cast(pl.Float64),
        weight=WEIGHT if WEIGHT in rows.columns else pl.lit(1.0),
        unit=unit,
        has_id=pl.col("id").is_not_null() if "id" in rows.columns else False,
    )
