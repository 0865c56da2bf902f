"""Building a version's cube from the counts."""

import re
from datetime import date
from itertools import product

import numpy as np
import polars as pl

from ...schemas.errors import InputError, too_many_slices, too_many_versions
from ...schemas.names import ALL, AND, MAX_SLICES, MAX_VERSIONS
from ..arrays import Array, flat_index, share, summed
from ..count import grid
from ..count.counts import SUMS, on_one_grid, table
from .bins import Axis, build_axis
from .cube import EVERYONE, Cube, FineCells, Slice, Strata
from .feed import Feed
from .labels import Labels, natural_order
from .sample import Sample
from .timeline import Timeline


def build_cubes(counts: pl.DataFrame, feed: Feed, labels: Labels) -> list[Cube]:
    versions = sorted(table(counts, "cells")["version"].unique(), key=natural_order)
    if len(versions) > MAX_VERSIONS:
        raise too_many_versions(feed.settings.columns.version)
    for key, version in product(
        feed.settings.versions.keys() - set(versions), set(versions) - feed.settings.versions.keys()
    ):
        # A version may be set up before it runs, but not under another spelling of one that is running.
        if (numbers := re.findall(r"\d+", key)) and numbers == re.findall(r"\d+", version):
            raise InputError(f"`[versions]` has `{key}`, which is not in the data. Did you mean `{version}`?")
    cubes = [_Assembly(counts.filter(pl.col("version") == v), v, feed, labels).cube() for v in versions]
    lines = [cube.timeline for cube in cubes]
    if all(line.baseline_ended and not line.in_baseline[line.usable | line.invalid].any() for line in lines):
        first, last = feed.periods[0], feed.calendar.last_day(feed.periods[-1])
        raise InputError(
            f"The baseline has no rows. The data runs from {first} to {last}: set `periods.baseline` within that."
        )
    return cubes


class _Assembly:
    def __init__(self, counts: pl.DataFrame, version: str, feed: Feed, labels: Labels) -> None:
        self.counts, self.version, self.feed, self.labels = counts, version, feed, labels
        self.settings, self.scoring = feed.settings, feed.settings.scoring(version)
        self.attributes = {ALL: (), **self.settings.columns.attributes}
        self.cells = table(counts, "cells")
        with_cases: set[date] = set(self.cells["period"].unique())
        valid = [period for period in feed.periods if not feed.is_invalid(period)]
        current = not self.settings.columns.version or valid[-1] in with_cases
        self.timeline = Timeline(feed, self.scoring, with_cases, current)
        self.slices, self.reference, self.slice_of = self._slices()
        self.shape = (len(self.slices), len(self.timeline.starts))

    def _slices(self) -> tuple[list[Slice], Array, pl.DataFrame]:
        found = pl.concat(part.select("attribute", "subgroup") for part in (self.cells, table(self.counts, "unscored")))
        counted = found.unique().filter(pl.col("attribute").cast(pl.String).is_in(list(self.attributes)))
        shown = [Slice(name, self.labels.shown(self.attributes[name], label)) for name, label in counted.rows()]
        references = {
            name: Slice(name, AND.join(self.labels.references[part] for part in parts) or ALL)
            for name, parts in self.attributes.items()
        }
        order = list(self.attributes)
        slices = sorted(
            {*shown, *references.values()},
            key=lambda s: (order.index(s.attribute), natural_order(s.subgroup)),
        )
        if len(slices) > MAX_SLICES:
            raise too_many_slices()
        place = {one: number for number, one in enumerate(slices)}
        reference = np.array([place[references[one.attribute]] for one in slices])
        return (
            slices,
            reference,
            counted.with_columns(slice=pl.Series([place[one] for one in shown], dtype=pl.Int32)),
        )

    def _placed(self, rows: pl.DataFrame, *columns: str) -> list[Array]:
        """The rows' slice and period numbers, then the columns asked for."""
        periods = pl.DataFrame({"period": self.timeline.starts}).with_row_index("position")
        pair = (pl.col("attribute").to_physical().cast(pl.Int64) * 2**32 + pl.col("subgroup").to_physical()).alias(
            "pair"
        )
        placed = (
            rows.lazy()
            .with_columns(pair)
            .join(self.slice_of.lazy().select(pair, "slice"), on="pair")
            .join(periods.lazy(), on="period")
        )
        return [column.to_numpy() for column in placed.select("slice", "position", *columns).collect()]

    def cube(self) -> Cube:
        cells = on_one_grid(self.cells)
        s, p, kind, flagged, passed, bins, *sums = self._placed(cells, "outcome", "flagged", "passed", "bin", *SUMS)
        n, units, everyone = sums[0], (1, *grid.sum_units(self.scoring)), s == EVERYONE
        levels = len(self.scoring.thresholds) + 1
        keys = bins.astype(np.int64) * levels + self._sides(passed, n, sums[1], p, everyone)
        columns = pl.Series(keys).unique().sort().to_numpy()
        fine = pl.Series(keys).replace_strict(columns, np.arange(columns.size)).to_numpy()
        totals = (
            summed((self.shape[1], columns.size), (p[everyone], fine[everyone]), values[everyone])
            for values in sums[:2]
        )
        axis = self._axis(columns // levels, columns % levels, cells["level"][0], *totals)
        coarse = (np.searchsorted(axis.coarse_starts, np.arange(columns.size), side="right") - 1)[fine]
        by_bin, by_class = (*self.shape, 3, axis.coarse_starts.size), (*self.shape, 3)
        in_class = flat_index(by_class, (s, p, kind))
        in_bin = in_class * by_bin[-1] + coarse
        periods = Sample(
            summed(by_bin, in_bin, n),
            summed(by_bin, in_bin, n * flagged),
            summed(by_class, in_class, sums[1]) * units[1],
            summed(by_class, in_class, sums[2]) * units[2],
        )
        shape, order = (
            (self.shape[0], 3, self.shape[1], columns.size),
            np.argsort(s.astype(np.int16), kind="stable"),
        )
        starts = np.append(0, np.bincount(s, minlength=shape[0]).cumsum())
        fine_cells = FineCells(
            flat_index(shape, (s, kind, p, fine))[order],
            [values[order] for values in sums],
            units,
            starts,
            shape,
        )
        *where, unscored = self._placed(table(self.counts, "unscored"), "n")
        return Cube(
            self.settings,
            self.version,
            self.scoring,
            self.timeline,
            axis,
            self.slices,
            self.reference,
            periods,
            fine_cells,
            summed(self.shape, tuple(where), unscored),
            {column: self._strata(column, periods, axis) for column in self.settings.columns.case_mix},
            self._overlaps(),
        )

    def _sides(self, passed: Array, n: Array, sums: Array, period: Array, everyone: Array) -> Array:
        """How many of today's thresholds each cell passes.

        A period that was retained before a threshold was set is not split at it. Its bins go by their mean.
        """
        scoring, sides = self.scoring, np.zeros(passed.size, np.int8)
        unit = grid.sum_units(scoring)[0]
        for threshold in (scoring.sign * value for value in scoring.thresholds):
            unsplit = np.array([start in self.feed.retained for start in self.timeline.starts])
            unsplit[period[everyone][passed[everyone] == threshold]] = False
            passes = passed >= threshold
            if unsplit.any():
                margin = 2 * unit * (-1 if scoring.inclusive else 1)
                passes |= unsplit[period] & (scoring.sign * sums * unit / n > threshold + margin)
            sides += passes
        return sides

    def _axis(self, bins: Array, sides: Array, level: int, cases: Array, scores: Array) -> Axis:
        """From everyone's cases and score sums, by [period, fine bin]."""
        base = list(self.timeline.baseline)
        in_base = cases[base].sum(0)
        mean = np.where(in_base > 0, share(scores[base].sum(0), in_base), share(scores.sum(0), cases.sum(0)))
        return build_axis(
            bins, sides, level, cases.sum(0), mean * grid.sum_units(self.scoring)[0], in_base, self.scoring
        )

    def _strata(self, column: str, periods: Sample, axis: Axis) -> Strata:
        rows = table(self.counts, "strata").filter(pl.col("other") == column)
        shown = {label: self.labels.shown((column,), label) for label in rows["other_value"].unique()}
        names = sorted(set(shown.values()), key=natural_order) or [ALL]
        stratum = (
            pl.col("other_value")
            .cast(pl.String)
            .replace_strict(list(shown), [names.index(name) for name in shown.values()], return_dtype=pl.Int32)
        )
        s, p, k, kind, flagged, passed, n = self._placed(
            rows.with_columns(stratum=stratum), "stratum", "outcome", "flagged", "passed", "n"
        )
        turned = [self.scoring.sign * value for value in self.scoring.thresholds]
        side = np.searchsorted(turned, passed, side="right") if turned else flagged
        counts = summed((*self.shape, len(names), 3, max(len(turned), 1) + 1), (s, p, k, kind, side), n)
        # A period that was retained before this column, or a threshold, was set cannot be stratified.
        by_side = counts[EVERYONE].sum((1, 2))
        counted = by_side.sum(1) == periods.cases[EVERYONE]
        for side, edge in enumerate(axis.coarse.cuts):
            counted &= by_side[:, side + 1 :].sum(1) == periods.scores[EVERYONE, :, edge:].sum(1)
        return Strata(names, counts, counted)

    def _overlaps(self) -> list[Array]:
        others = self.slice_of.rename({"attribute": "other", "subgroup": "other_value", "slice": "second"})
        s, p, second, n = self._placed(
            table(self.counts, "overlaps").join(others, on=["other", "other_value"]), "second", "n"
        )
        ordered = np.stack([s, second, n]).astype(np.int64)[:, np.argsort(p.astype(np.int16), kind="stable")]
        return np.split(ordered, np.bincount(p, minlength=self.shape[1]).cumsum()[:-1], 1)
