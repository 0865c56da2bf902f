"""Building a version's cube from the counts."""

import re
from datetime import date
from itertools import product

import numpy as np
import polars as pl

from ...schemas.errors import InputError, too_many_slices, too_many_versions
from ...schemas.names import ALL, AND, MAX_SLICES, MAX_VERSIONS
from ...schemas.periods import day_number
from ..count import grid
from ..count.counts import SUMS, Counts, table, totals, versions_in
from ..count.groups import Columns, crossed, grouped
from ..privacy.gate import Gate
from ..stats.arrays import Array, flat_index, share, sum_last_axis, summed
from ..stats.sample import Sample
from ..system.threads import in_background
from .axis import Axis, build_axis
from .cube import EVERYONE, Cube, FineCells, Strata
from .labels import Labels, natural_order
from .ledger import PeriodLedger
from .slices import Slice, Slices
from .timeline import Timeline


def build_cubes(counts: Counts, ledger: PeriodLedger, labels: Labels) -> list[Cube]:
    versions = sorted(versions_in(counts.brief), key=natural_order)
    if len(versions) > MAX_VERSIONS:
        raise too_many_versions(ledger.settings.columns.version)
    for key, version in product(
        ledger.settings.versions.keys() - set(versions), set(versions) - ledger.settings.versions.keys()
    ):
        # A version may be set up before it runs, but not under another spelling of one that is running.
        if (numbers := re.findall(r"\d+", key)) and numbers == re.findall(r"\d+", version):
            raise InputError(f"`[versions]` has `{key}`, which is not in the data. Did you mean `{version}`?")
    cubes = [_Assembly(counts, v, ledger, labels).cube() for v in versions]
    lines = [cube.timeline for cube in cubes]
    if all(line.baseline_ended and not line.in_baseline[line.usable | line.invalid].any() for line in lines):
        first, last = ledger.periods[0], ledger.calendar.last_day(ledger.periods[-1])
        raise InputError(
            f"The baseline has no rows. The data runs from {first} to {last}: set `periods.baseline` within that."
        )
    return cubes


def _array(column: pl.Series) -> Array:
    return np.concatenate([chunk.to_numpy() for chunk in column.get_chunks()])


class _Assembly:
    def __init__(self, counts: Counts, version: str, ledger: PeriodLedger, labels: Labels) -> None:
        self.counts, self.version, self.ledger, self.labels = counts, version, ledger, labels
        self.settings, self.scoring = ledger.settings, ledger.settings.scoring(version)
        self.attributes = self.settings.columns.with_everyone
        present = counts.brief.filter(pl.col("table").is_in(["cells", "unscored"]), version=version)
        with_cases: set[date] = set(present.filter(table="cells")["period"])
        valid = [period for period in ledger.periods if not ledger.is_invalid(period)]
        current = not self.settings.columns.version or valid[-1] in with_cases
        self.timeline = Timeline(ledger, self.scoring, with_cases, current)
        self.slices, self.reference, self.slice_of = self._slices(present)
        self.shape = (len(self.slices), len(self.timeline.starts))

    def _slices(self, present: pl.DataFrame) -> tuple[list[Slice], Array, dict[tuple[int, int], int]]:
        """The slices, their references, and the slice that each pair of codes of attribute and subgroup stands for."""
        counted = present.select("attribute", "subgroup").unique()
        counted = counted.filter(pl.col("attribute").cast(pl.String).is_in(list(self.attributes)))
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
        codes = counted.select(pl.all().to_physical()).rows()
        return slices, reference, {pair: place[one] for pair, one in zip(codes, shown, strict=True)}

    def _rows(self, kind: str, *columns: str | pl.Expr, only: pl.Expr | bool = True) -> Columns:
        """One table's rows as arrays, with their `slice` and `position` in the timeline."""
        wanted = pl.col("attribute").is_in(list(self.attributes)) & pl.col("period").is_in(self.timeline.starts)
        rows = table(self.counts.rows, kind).filter(wanted, only, version=self.version)
        frame = rows.select(pl.col("period", "attribute", "subgroup").to_physical(), *columns).collect()
        found = {name: _array(frame.drop_in_place(name)) for name in frame.columns}
        periods = grouped("period", found.pop("period"))
        place = {day_number(start): position for position, start in enumerate(self.timeline.starts)}
        positions = np.array([place.get(day, 0) for day in periods.values.tolist()], np.int16)
        found["position"] = positions.take(periods.number)
        found["slice"] = self._slice_numbers(found.pop("attribute"), found.pop("subgroup"))
        return found

    def _slice_numbers(self, attributes: Array, subgroups: Array) -> Array:
        pairs = crossed([grouped("attribute", attributes), grouped("subgroup", subgroups)]).compact()
        codes = zip(*(values.tolist() for values in pairs.factors[0].values()), strict=True)
        return np.array([self.slice_of[pair] for pair in codes], np.int16).take(pairs.number)

    def cube(self) -> Cube:
        overlaps = in_background(self._overlaps)
        cells = self._rows("cells", "outcome", "flagged", "passed", "level", "bin", *SUMS)
        s, p, kind, sums = cells["slice"], cells["position"], cells["outcome"], [cells[name] for name in SUMS]
        n, units, everyone = sums[0], (1, *grid.sum_units(self.scoring)), np.flatnonzero(s == EVERYONE)
        level, bins = grid.common_level(cells.pop("level"), cells.pop("bin"), everyone)
        sides = self._sides(cells.pop("passed"), n, sums[1], p, everyone)
        columns = crossed([grouped("bin", bins), grouped("side", sides)]).compact()
        fine, keys = columns.number, columns.factors[0]
        shape = (self.shape[0], 3, self.shape[1], columns.size)
        fine_cells = in_background(lambda: FineCells(shape, (s, kind, p, fine), sums, units))
        of_everyone = (
            summed((self.shape[1], columns.size), (p[everyone], fine[everyone]), values[everyone])
            for values in sums[:2]
        )
        axis = self._axis(keys["bin"].astype(np.int64), keys["side"], level, *of_everyone)
        coarse = np.searchsorted(axis.coarse_starts, np.arange(columns.size), side="right") - 1
        by_bin, by_class = (*self.shape, 3, axis.coarse_starts.size), (*self.shape, 3)
        place = flat_index(by_class, (s, p, kind))
        of_scores = [summed(by_class, place, sums[k], units[k]) for k in (1, 2)]
        place *= by_bin[-1]
        place += coarse.astype(np.int16).take(fine)
        flagged = np.flatnonzero(cells["flagged"] > 0)
        periods = Sample(summed(by_bin, place, n), summed(by_bin, place[flagged], n[flagged]), *of_scores)
        unscored = self._rows("unscored", "n")
        slices = Slices(self.slices, np.zeros(len(self.slices), int), self.reference, self.attributes)
        return Cube(
            self.settings,
            self.version,
            self.scoring,
            self.timeline,
            axis,
            slices,
            Gate(
                self.settings.privacy,
                slices,
                self.timeline,
                np.stack([periods.classes - sum_last_axis(periods.flagged), sum_last_axis(periods.flagged)], -1),
            ),
            periods,
            fine_cells.result(),
            summed(self.shape, (unscored["slice"], unscored["position"]), unscored["n"]),
            {column: self._strata(column, periods, axis) for column in self.settings.columns.case_mix},
            overlaps.result(),
        )

    def _sides(self, passed: Array, n: Array, sums: Array, period: Array, everyone: Array) -> Array:
        """How many of today's thresholds each cell passes.

        A period that was retained before a threshold was set is not split at it. Its bins go by their mean.
        """
        scoring, sides = self.scoring, np.zeros(passed.size, np.int16)
        unit = grid.sum_units(scoring)[0]
        for threshold in (scoring.sign * value for value in scoring.thresholds):
            unsplit = np.array([start in self.ledger.retained for start in self.timeline.starts])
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
        mine = pl.col("other") == column
        found = totals(table(self.counts.brief, "strata").filter(mine, version=self.version), "other_value")
        shown = {label: self.labels.shown((column,), label) for label, _ in found}
        names = sorted(set(shown.values()), key=natural_order) or [ALL]
        stratum = (
            pl.col("other_value")
            .cast(pl.String)
            .replace_strict(list(shown), [names.index(name) for name in shown.values()], return_dtype=pl.Int32)
        )
        rows = self._rows("strata", stratum.alias("stratum"), "outcome", "flagged", "passed", "n", only=mine)
        turned = [self.scoring.sign * value for value in self.scoring.thresholds]
        side = np.searchsorted(turned, rows["passed"], side="right") if turned else rows["flagged"]
        place = (rows["slice"], rows["position"], rows["stratum"], rows["outcome"], side)
        counts = summed((*self.shape, len(names), 3, max(len(turned), 1) + 1), place, rows["n"])
        # A period that was retained before this column, or a threshold, was set cannot be stratified.
        by_side = counts[EVERYONE].sum((1, 2))
        counted = by_side.sum(1) == periods.cases[EVERYONE]
        for side, edge in enumerate(axis.coarse.cuts):
            counted &= by_side[:, side + 1 :].sum(1) == periods.scores[EVERYONE, :, edge:].sum(1)
        return Strata(names, counts, counted)

    def _overlaps(self) -> list[Array]:
        second, wanted = pl.col("other", "other_value").to_physical(), pl.col("other").is_in(list(self.attributes))
        rows = self._rows("overlaps", second, "n", only=wanted)
        ordered = np.stack([rows["slice"], self._slice_numbers(rows["other"], rows["other_value"]), rows["n"]])
        ends = np.bincount(rows["position"], minlength=self.shape[1]).cumsum()
        return np.split(ordered[:, np.argsort(rows["position"], kind="stable")], ends[:-1], 1)
