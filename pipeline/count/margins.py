"""From cells keyed by every label at once to the counts of each attribute."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from ...schemas.errors import too_many_slices
from ...schemas.names import ALL, MAX_SLICES
from ..arrays import Array
from ..periods import Calendar
from .counts import PARTS, SCHEMA, SUMS


class Margins:
    """Sums of coded rows over some of their keys, gathered into one frame of counts."""

    def __init__(self, rows: pl.DataFrame, names: dict[str, list[str]]) -> None:
        """`names` gives each label column's names by code. The other keys are whole numbers."""
        self.names, self.height = names, rows.height
        self.sums = {name: rows[name].to_numpy() for name in SUMS if name in rows.columns}
        self.codes: dict[str, Array] = {}
        self.values: dict[str, Array] = {}
        for key in rows.drop(self.sums):
            codes = key.to_numpy()
            low, high = int(codes.min()), int(codes.max())
            if high - low < 4096:
                self.values[key.name], self.codes[key.name] = np.arange(low, high + 1), codes - low
            else:
                self.values[key.name], self.codes[key.name] = np.unique(codes, return_inverse=True)
        self.words: list[str] = []
        self.blocks: list[dict[str, Any]] = []

    def add(
        self,
        table: str,
        attribute: str,
        parts: Sequence[str],
        keys: Sequence[str] = (),
        other: tuple[str, Sequence[str]] | None = None,
    ) -> None:
        """Count by period, the attribute's label columns `parts`, further `keys`, and another column or attribute."""
        by = list(dict.fromkeys(["period", *parts, *(other[1] if other else ()), *keys]))
        found, sums = self._sum(by, SUMS if table == "cells" else SUMS[:1])
        block = {key: found[key] for key in ("period", *keys)} | sums
        block |= {
            "table": self._word(table),
            "attribute": self._word(attribute),
            "subgroup": self._subgroups(found, parts),
        }
        if other:
            block |= {"other": self._word(other[0]), "other_value": self._subgroups(found, other[1])}
        self.blocks.append(block)

    def _sum(self, by: list[str], names: Sequence[str]) -> tuple[dict[str, Array], dict[str, Array]]:
        group, size = np.zeros(self.height, np.int64), 1
        for key in by:
            if (levels := self.values[key].size) > 1:
                group *= levels
                group += self.codes[key]
                size *= levels
            if size > 8 * self.height + 4096:
                occupied, group = np.unique(group, return_inverse=True)
                size = occupied.size
        member = np.full(size, -1, np.int32)
        member[group] = np.arange(self.height, dtype=np.int32)
        occupied = np.flatnonzero(member >= 0)
        sums = {}
        for name in names:
            total = np.zeros(size, np.int64)
            np.add.at(total, group, self.sums[name])
            sums[name] = total[occupied]
        rows = member[occupied]
        return {key: self.values[key][self.codes[key][rows]] for key in by}, sums

    def _word(self, word: str) -> int:
        self.words.append(word)
        return len(self.words) - 1

    def _subgroups(self, found: dict[str, Array], parts: Sequence[str]) -> Array | int:
        if not parts:
            return self._word(ALL)
        first, shape = len(self.words), [len(self.names[part]) for part in parts]
        combined = np.ravel_multi_index([found[part] for part in parts], shape)
        every = math.prod(shape) <= 256
        present, place = (np.arange(math.prod(shape)), combined) if every else np.unique(combined, return_inverse=True)
        # Spellings of one subgroup still count apart here, so this is the loose, early check.
        if len(parts) > 1 and present.size > 4 * MAX_SLICES:
            raise too_many_slices()
        columns = (
            [self.names[part][code] for code in codes.tolist()]
            for part, codes in zip(parts, np.unravel_index(present, shape), strict=True)
        )
        self.words += map(PARTS.join, zip(*columns, strict=True))
        return first + place

    def frame(self, version: str, level: int, calendar: Calendar, passed: list[float]) -> pl.DataFrame:
        """`passed` gives the threshold that each band has passed."""
        first, last = self.values["period"][[0, -1]]
        lengths, named = [block["n"].size for block in self.blocks], self._word(version)
        words = pl.Series(self.words, dtype=pl.Categorical)

        def column(key: str) -> pl.Series:
            values = [
                np.broadcast_to(block.get(key, 0), length) for block, length in zip(self.blocks, lengths, strict=True)
            ]
            series, given = pl.Series(np.concatenate(values)), [key in block for block in self.blocks]
            return series if all(given) else series.set(pl.Series(~np.repeat(given, lengths)), None)

        for block in self.blocks:
            block |= {"version": named, "period": block["period"] - first} | (
                {"level": level} if "bin" in block else {}
            )
        decoders = {
            "period": pl.Series([calendar.start(index) for index in range(first, last + 1)]),
            "passed": pl.Series(passed),
        }
        columns = {}
        for name, dtype in SCHEMA.items():
            codes = column("band" if name == "passed" else name)
            decoder = words if dtype == pl.Categorical else decoders.get(name)
            columns[name] = (
                codes.cast(pl.Int32).cast(dtype)
                if name == "day"
                else codes.cast(dtype)
                if decoder is None
                else decoder.gather(codes)
            )
        return pl.DataFrame(columns)
