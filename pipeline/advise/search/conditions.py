"""The conditions that a search may combine: a category, a missing value, or one side of a twentieth."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from ....schemas.names import MISSING
from ...read.inputs import input_column
from ...read.values import fold
from ...stats.arrays import Array
from ...stats.beam import Coded
from ..reopened import Reopened
from ..rows import Rows
from ..sql import SourceColumns, number

_QUANTILES = np.arange(1, 20) / 20
# A column with no more values than this may hold codes, so each that is common is a category too.
_FEW_VALUES, _COMMON = 12, 0.01
# Enough rows to place the twentieths.
_SAMPLE = 50_000


@dataclass(frozen=True)
class Column:
    name: str
    coded: Coded
    # Each condition, in words and in SQL.
    words: list[str]
    sql: list[str]

    def opposite(self, condition: int) -> int | None:
        """The condition that takes all the other cases, or nearly all."""
        meets = self.coded.meets
        cases = np.bincount(self.coded.codes, minlength=meets.shape[1])
        unlike = (meets == meets[condition]) @ cases
        return int(unlike.argmin()) if unlike.min() <= _COMMON * cases.sum() else None


def read_as_inputs(monitor: Reopened) -> list[str]:
    """A group or case-mix column that is banded is searched by its numbers."""
    columns, bands = monitor.settings.columns, monitor.binning.bands
    numeric = [name for name in columns.labelled if bands.get(name)]
    return list(dict.fromkeys([*numeric, *(name for name in columns.inputs if name not in columns.labelled)]))


def columns_of(monitor: Reopened, rows: Rows) -> Iterator[Column]:
    columns = rows.settings.columns
    numeric = [name for name in columns.inputs if rows.frame[input_column(rows.settings, name)].dtype.is_float()]
    source = SourceColumns.of(monitor, numeric)
    for name in dict.fromkeys([*columns.labelled, *columns.inputs]):
        if name in monitor.settings.conditions:
            continue
        if name not in columns.inputs:
            column = _of_categories(name, rows.labels(name), rows.subgroups(name), source)
        elif (values := rows.frame[input_column(rows.settings, name)]).dtype.is_float():
            sample = values.gather(rows.frame["unit"].arg_sort().head(_SAMPLE))
            column = _of_numbers(name, values.to_numpy(), sample.filter(sample.is_finite()).to_numpy(), source)
        else:
            column = _of_categories(name, values, _named_categories(monitor, name, values), source)
        if column.words:
            yield column


def _named_categories(monitor: Reopened, name: str, values: pl.Series) -> dict[str, list[str | None]]:
    """Only those that the tables name, so that an id or free text is never shown."""
    bins = monitor.binning.inputs[name]
    shown = {fold(label): label for label in (*bins.categories, *bins.later, MISSING)}
    found: dict[str, list[str | None]] = {}
    for spelling in values.unique().cast(pl.String).sort(nulls_last=True) if bins.categories else ():
        if label := shown.get(fold(spelling or "")):
            found.setdefault(label, []).append(spelling)
    return found


def _of_categories(
    name: str, values: pl.Series, spellings: dict[str, list[str | None]], source: SourceColumns
) -> Column:
    code_of = {spelling or "": code for code, own in enumerate(spellings.values()) for spelling in own}
    other = len(spellings)
    codes = values.cast(pl.String).fill_null("").replace_strict(code_of, default=other, return_dtype=pl.UInt16)
    called = source.settings.about.called(name)
    words = [f"{called} is missing" if label == MISSING else f"{called} = {label}" for label in spellings]
    sql = [source.one_of(name, spellings, label) for label in spellings]
    return Column(name, Coded(codes.to_numpy(), np.eye(other, other + 1, dtype=bool)), words, sql)


def _of_numbers(name: str, values: Array, sample: Array, source: SourceColumns) -> Column:
    distinct, times = np.unique(sample, return_counts=True)
    is_few = distinct.size <= _FEW_VALUES
    common = distinct[times >= _COMMON * sample.size]
    cuts = _tidy(common if is_few else np.unique(np.quantile(sample, _QUANTILES, method="lower")))

    # Under the first cut, at it, between it and the next, and so on; then missing.
    edges = np.array(cuts, np.float32)
    codes = (np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")).astype(np.uint16)
    missing = 2 * len(cuts) + 1
    # Text that is no number is read as infinite, and is null once SQL has cast it.
    is_word = np.isinf(values) & (not source.is_numeric(name))
    codes[np.isnan(values) | is_word] = missing
    code = np.arange(missing + 1)

    called = source.settings.about.called(name)
    value, conditions = source.as_number(name, duckdb_only=True), []
    for place, cut in enumerate(cuts):
        at, text = 2 * place + 1, number(cut)
        if source.is_boolean(name):
            text = str(bool(cut)).lower()
            conditions.append((code == at, f"{called} = {text}", f"{source.name(name)} = {text}"))
            continue
        sides = {"=": code == at} if is_few else {}
        if distinct.size > 2:
            sides |= {"<=": code <= at, ">": (code > at) & (code < missing)}
        conditions += [(meets, f"{called} {sign} {text}", f"{value} {sign} {text}") for sign, meets in sides.items()]
    is_null = f"{source.name(name)} IS NULL" if source.is_boolean(name) else f"{value} IS NULL"
    conditions.append((code == missing, f"{called} is missing{' or no number' * bool(is_word.any())}", is_null))
    meets, words, sql = zip(*conditions, strict=True)
    return Column(name, Coded(codes, np.array(meets)), list(words), list(sql))


def _tidy(cuts: Array) -> list[float]:
    """Each rounded up by under half the way to its neighbours, unless it is short as it is."""
    exact = [float(str(cut)) for cut in cuts]
    gaps = [np.inf, *(high - low for low, high in pairwise(exact)), np.inf]
    tidy = []
    for cut, before, after in zip(exact, gaps, gaps[1:], strict=False):
        step = 10 ** np.floor(np.log10(min(before, after) / 2))
        is_short = float(f"{cut:.4g}") == cut or np.isinf(step)
        tidy.append(cut if is_short else float(number(np.ceil(cut / step) * step)))
    return tidy
