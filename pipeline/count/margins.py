"""From rows keyed by every label at once to the counts of each attribute."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations

import numpy as np
import polars as pl

from ...schemas.errors import too_many_slices, too_many_subgroups
from ...schemas.names import ALL, MAX_SLICES, MAX_SUBGROUPS, MISSING
from ...schemas.settings import Settings
from ..read.columns import label_column
from ..read.values import fold, tidy
from ..stats.arrays import Array
from .counts import PARTS, SUMS
from .groups import Columns, Groups, concatenated, crossed, grouped, grouped_by

CELL = ("outcome", "flagged", "band")
# Summing costs as much as the rows held, so it waits until they have passed this many and doubled.
_FEWEST_TO_SUM = 300_000


class Margins:
    """Running sums by table. Their keys `slice` and `other` number the pairs of attribute and subgroup."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.attributes = settings.columns.with_everyone
        self.slices: dict[tuple[str, str], int] = {}
        self.subgroups: dict[str, set[str]] = defaultdict(set)
        # By table, attribute and any other attribute or column, since few enough slices sum without sorting.
        self.blocks: dict[tuple[str, ...], list[Columns]] = defaultdict(list)
        self.summed_rows = 0

    def add(self, rows: Columns, labels: Mapping[str, pl.Series]) -> None:
        """`rows` has a `bin` unless they are unscored. `labels` has each label column, for its codes' names."""
        cases = {"n": rows["n"]} if "n" in rows else {}
        period = grouped("period", rows["period"])

        @cache
        def column(name: str) -> Groups:
            label = label_column(self.settings, name)
            groups = grouped(label, rows[label]).compact()
            return Groups(groups.number, ({name: self._names(name, labels[label], groups.values)},))

        def slices(attribute: str, parts: Sequence[str]) -> Groups:
            if not parts:
                return Groups(np.zeros(period.number.size, np.int8), ({"slice": self._numbers(ALL, [ALL])},))
            groups = crossed(map(column, parts)).compact() if len(parts) > 1 else column(parts[0])
            names = list(map(PARTS.join, zip(*groups.factors[0].values(), strict=True)))
            return Groups(groups.number, ({"slice": self._numbers(attribute, names)},))

        def as_other(groups: Groups) -> Groups:
            return Groups(groups.number, ({"other": groups.values},))

        own = {attribute: slices(attribute, parts) for attribute, parts in self.attributes.items()}
        if "bin" not in rows:
            for attribute, groups in own.items():
                self.blocks["unscored", attribute].append(crossed([groups, period]).total(cases))
            return
        cell = crossed([period, grouped_by(rows, CELL)])
        binned = crossed([cell, grouped("bin", rows["bin"])]).compact()
        strata = {name: crossed([as_other(slices(name, [name])), cell]) for name in self.settings.columns.case_mix}
        sums = {name: rows[name] for name in SUMS if name in rows}
        for attribute, groups in own.items():
            self.blocks["cells", attribute].append(crossed([groups, binned]).total(sums))
            for name, stratum in strata.items():
                self.blocks["strata", attribute, name].append(crossed([groups, stratum]).total(cases))
        for one, other in combinations(sorted(own.keys() - {ALL}), 2):
            self.blocks["overlaps", one, other].append(crossed([own[one], as_other(own[other]), period]).total(cases))
        if self._held() > max(2 * self.summed_rows, _FEWEST_TO_SUM):
            self._sum()

    def _names(self, column: str, label: pl.Series, codes: Array) -> Array:
        """A code of -1 is a null."""
        # Spellings of one subgroup count apart until they are measured, so these are the loose, early checks.
        if codes.size > 4 * MAX_SUBGROUPS:
            raise too_many_subgroups(column)
        found = [(label.dtype.categories[code] or "") if code >= 0 else "" for code in codes.tolist()]  # pyright: ignore[reportAttributeAccessIssue]
        names = [MISSING if fold(name) in ("", "nan") else tidy(name) for name in found]
        self.subgroups[column].update(names)
        if len(self.subgroups[column]) > 4 * MAX_SUBGROUPS:
            raise too_many_subgroups(column)
        return np.array(names, object)

    def _numbers(self, attribute: str, subgroups: list[str]) -> Array:
        if len(subgroups) > 4 * MAX_SLICES:
            raise too_many_slices()
        return np.array([self.slices.setdefault((attribute, name), len(self.slices)) for name in subgroups], np.int32)

    def coarsen(self, levels: int) -> None:
        for (table, *_), blocks in self.blocks.items():
            for block in blocks if table == "cells" else ():
                block["bin"] = block["bin"] >> levels

    def _held(self) -> int:
        return sum(block["n"].size for blocks in self.blocks.values() for block in blocks)

    def _sum(self) -> None:
        for blocks in self.blocks.values():
            if len(blocks) > 1:
                rows = concatenated(blocks)
                sums = {name: rows.pop(name) for name in SUMS if name in rows}
                blocks[:] = [grouped_by(rows, rows).total(sums)]
        self.summed_rows = self._held()

    def tables(self) -> Iterator[tuple[str, Columns]]:
        self._sum()
        for table in dict.fromkeys(key[0] for key in self.blocks):
            yield table, concatenated([blocks[0] for key, blocks in self.blocks.items() if key[0] == table])
