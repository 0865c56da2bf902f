"""Grouping rows by small whole numbers, with lookup tables in place of hashing."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from ..stats.arrays import Array

Columns = dict[str, Array]


def codes_of(column: pl.Series, null: int = -1) -> Array:
    """The whole numbers that a column is stored as, without a copy where it has no nulls."""
    codes = column.to_physical()
    if codes.has_nulls() or codes.dtype == pl.Boolean:
        codes = codes.cast(pl.Int32).fill_null(null)
    return codes.to_numpy()


def runs(values: Array) -> tuple[Array, Array]:
    """Where each run of equal values starts, and its length."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1])[: values.size])
    return starts, np.diff(starts, append=values.size)


def concatenated(blocks: list[Columns]) -> Columns:
    return blocks[0] if len(blocks) == 1 else {name: np.concatenate([b[name] for b in blocks]) for name in blocks[0]}


def _room(rows: int) -> int:
    """The longest lookup table that costs less than sorting the rows."""
    return 8 * rows + 65_536


def _narrowest(size: int) -> type[np.signedinteger]:
    return np.int8 if size < 2**7 else np.int16 if size < 2**15 else np.int32 if size < 2**31 else np.int64


@dataclass(frozen=True)
class Groups:
    """Each row's group as a number, with one digit for each factor. A factor gives its keys' values by digit."""

    number: Array
    factors: tuple[Columns, ...]

    @property
    def shape(self) -> list[int]:
        return [len(next(iter(factor.values()))) for factor in self.factors]

    @property
    def size(self) -> int:
        """How many groups there could be. Some may have no rows."""
        return math.prod(self.shape)

    @property
    def values(self) -> Array:
        """By number, where there is only one key."""
        ((values,),) = (factor.values() for factor in self.factors)
        return values

    def keys(self, numbers: Array) -> Columns:
        digits = np.unravel_index(numbers, self.shape) if len(self.factors) > 1 else (numbers,)
        return {
            name: values.take(digit)
            for factor, digit in zip(self.factors, digits, strict=True)
            for name, values in factor.items()
        }

    def compact(self) -> "Groups":
        """The same groups, without those that have no rows."""
        if self.size > _room(self.number.size):
            occupied, number = np.unique(self.number, return_inverse=True)
        else:
            wide = self.number.astype(np.intp, copy=False)
            seen = np.zeros(self.size, bool)
            seen[wide] = True
            occupied = np.flatnonzero(seen)
            renumbered = np.empty(self.size, _narrowest(occupied.size))
            renumbered[occupied] = np.arange(occupied.size)
            number = renumbered.take(wide)
        return Groups(number, (self.keys(occupied),))

    def total(self, values: Mapping[str, Array]) -> Columns:
        """A row for each group: its keys and the sums of `values`. Without an `n` among them, each row is one case."""
        groups = self.compact() if self.size > _room(self.number.size) else self
        number, size = groups.number.astype(np.intp, copy=False), groups.size
        sums = {} if "n" in values else {"n": np.bincount(number, minlength=size)}
        for name, column in values.items():
            sums[name] = np.zeros(size, np.int64)
            np.add.at(sums[name], number, column)
        occupied = np.flatnonzero(sums["n"] > 0)
        return groups.keys(occupied) | {name: column.take(occupied) for name, column in sums.items()}


def grouped(name: str, values: Array) -> Groups:
    low, high = (int(values.min()), int(values.max())) if values.size else (0, 0)
    if high - low < _room(values.size):
        number = (values - values.dtype.type(low) if low else values).astype(_narrowest(high - low + 1), copy=False)
        return Groups(number, ({name: np.arange(low, high + 1, dtype=values.dtype)},))
    # Far-apart values, such as the bins of a discrete score, still differ without their low bits.
    ordered = np.sort(values)
    distinct = ordered[runs(ordered)[0]]
    shift = int(np.diff(distinct).min()).bit_length() - 1
    if (high - low) >> shift >= _room(values.size):
        return Groups(np.searchsorted(distinct, values), ({name: distinct},))
    places = np.empty(((high - low) >> shift) + 1, _narrowest(distinct.size))
    places[(distinct - low) >> shift] = np.arange(distinct.size)
    return Groups(places.take((values - low) >> shift), ({name: distinct},))


def crossed(parts: Iterable[Groups]) -> Groups:
    """The groups of rows that share a group in every part."""
    result, *others = parts
    for part in others:
        if result.size * part.size > _room(part.number.size):
            result, part = result.compact(), part.compact()
        number = result.number
        if part.size > 1:
            number = np.multiply(number, part.size, dtype=_narrowest(result.size * part.size))
            number += part.number
        result = Groups(number, (*result.factors, *part.factors))
    return result


def grouped_by(rows: Columns, names: Iterable[str]) -> Groups:
    return crossed(grouped(name, rows[name]) for name in names)
