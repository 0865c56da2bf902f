"""Giving the cases that were lost to follow-up their share of each outcome, by life table.

A table is for one slice and period, with a row for each band of the score. Once a lost case's weight is divided between
the classes, every figure follows as if all were followed. It is still one case of unknown outcome, for privacy.
"""

from dataclasses import dataclass

import numpy as np

from ..count.follow_up import INTERVALS, NEVER, WIDER
from ..count.grid import first_grid
from ..stats.arrays import CLASSES, NEGATIVE, POSITIVE, UNKNOWN, Array, share
from ..stats.life_table import LostCases, life_tables
from ..system.threads import in_threads
from .dense import Columns, accumulate
from .fine_bins import fine_bins
from .slices import Slices
from .timeline import Timeline

# The bands are about the baseline's tenths, split at every threshold.
_BANDS = 10
# Over all their slices and periods. Their arrays then fit in the processor's cache.
_BANDS_AT_ONCE = 8000
_SUMS = ("weight", "squared_weight", "score_sum", "square_sum")


@dataclass(frozen=True, eq=False)
class Sides:
    """The combinations of a flag and of the edges passed that occur."""

    passed: Array

    @property
    def count(self) -> int:
        return 2 * self.passed.size

    def of(self, cells: Columns) -> Array:
        return (
            2 * np.searchsorted(self.passed, cells["strictest_passed"]).clip(max=self.passed.size - 1)
            + cells["flagged"]
        )


class LifeTables:
    """Arrays are by [slice, period, band], where a band is a tenth and a side."""

    def __init__(self, followed: Columns, scores: Columns, slices: Slices, timeline: Timeline) -> None:
        self._slices, self._timeline = slices, timeline
        self._sides = Sides(np.unique(scores["strictest_passed"]))
        low = self._wide_bins_lows(followed, scores)
        self._edges = self._tenths(followed, low)
        band = self._band(followed, low)
        self._bands, band = np.unique(band, return_inverse=True)

        shape = (len(slices), len(timeline.starts), self._bands.size)
        place = (followed["slice"], followed["position"], band)
        was_followed = followed["interval"] != NEVER
        is_unknown, weight = followed["outcome"] == UNKNOWN, followed["weight"] * was_followed
        self._unknown = accumulate(shape, place, followed["weight"] * is_unknown)
        self._lost = accumulate(shape, place, weight * is_unknown) * timeline.final[:, None]
        # By [slice, period].
        self.lost_cases = accumulate(shape[:2], place[:2], followed["cases"] * was_followed * is_unknown)

        of_a_case = share(*(accumulate(shape[:2], place[:2], followed[size]) for size in ("squared_weight", "weight")))
        at = (*place, followed["outcome"], followed["interval"] * was_followed)
        usual = list(timeline.baseline or timeline.window(timeline.final))
        found = self._fitted(shape, at, share(weight, of_a_case[place[:2]]), usual)
        self._positives = found.positives * of_a_case[..., None] * timeline.final[:, None]
        # Of the flagged bands alone.
        self._events = found.events * of_a_case[..., None, None] * timeline.final[:, None, None]
        self._inflation = np.where(timeline.final[:, None], found.inflation, 1)
        self._take_totals_by_subgroup(accumulate(shape[:2], place[:2], weight), usual)

    @property
    def _is_flagged(self) -> Array:
        """By band."""
        return self._bands % 2 == 1

    def _fitted(self, shape: tuple[int, ...], at: tuple[Array, ...], cases: Array, usual: list[int]) -> LostCases:
        """A few slices at a time, since a slice's tables and their workings are many times the size of its counts."""
        order = np.argsort(at[0], kind="stable")
        ends = np.append(0, np.bincount(at[0], minlength=shape[0]).cumsum())

        def tables(first: int, count: int) -> Array:
            stop = min(first + count, shape[0])
            own = order[ends[first] : ends[stop]]
            place = (at[0][own] - first, *(index[own] for index in at[1:]))
            return accumulate((stop - first, *shape[1:], CLASSES, INTERVALS), place, cases[own])

        of_everyone = tables(self._slices.whole, 1)[0, usual].sum(0)
        at_once = max(_BANDS_AT_ONCE // max(shape[1] * shape[2], 1), 1)

        def fitted(first: int) -> LostCases:
            found = life_tables(tables(first, at_once), of_everyone)
            return found._replace(events=found.events[:, :, self._is_flagged])

        return LostCases(*map(np.concatenate, zip(*in_threads(fitted, range(0, shape[0], at_once)), strict=True)))

    def _wide_bins_lows(self, followed: Columns, scores: Columns) -> Array:
        """The turned score at which each row's wide bin starts, at the level that all of the scores need."""
        grid = first_grid(self._timeline.scoring)
        own = (scores["slice"] == self._slices.whole) & (scores["grid"] == grid.number)
        level = int(followed["level"].max(initial=0))
        if own.any():
            level = max(level, grid.common_level(scores["level"][own], scores["bin"][own], np.ones(own.sum(), bool))[0])
        return grid.edge(level, followed["bin"] >> (level - followed["level"]) << WIDER)

    def _tenths(self, followed: Columns, low: Array) -> Array:
        usual = followed["slice"] == self._slices.whole
        if self._timeline.baseline:
            usual &= np.isin(followed["position"], self._timeline.baseline)
        lows, number = np.unique(low[usual], return_inverse=True)
        weight = np.bincount(number, followed["weight"][usual])
        tenth = (_BANDS * share(weight.cumsum() - weight, weight.sum()) + 1e-9).astype(int)
        return lows[1:][np.diff(tenth) > 0]

    def _band(self, cells: Columns, score: Array) -> Array:
        return np.searchsorted(self._edges, score, side="right") * self._sides.count + self._sides.of(cells)

    def _take_totals_by_subgroup(self, weight: Array, usual: list[int]) -> None:
        """A total's lost cases are those of the subgroups whose losses differ most, since their risks may too."""
        lost, cases = self._lost.sum(-1)[:, usual].sum(1), weight[:, usual].sum(1)
        parent = self._slices.parent
        unevenness = cases * (share(lost, cases) - share(lost, cases)[parent]) ** 2
        for total in np.flatnonzero(self._slices.is_total).tolist():
            plain = [family.rows for family in self._slices.families_of(total) if family.is_plain]
            if plain:
                rows = max(plain, key=lambda rows: unevenness[rows].sum())
                whole_family = np.isclose(self._lost[rows].sum(0), self._lost[total], rtol=1e-9, atol=0)
                self._positives[total] = np.where(whole_family, self._positives[rows].sum(0), self._positives[total])
                where_flagged = whole_family[:, self._is_flagged, None]
                self._events[total] = np.where(where_flagged, self._events[rows].sum(0), self._events[total])

    @property
    def unseen_flagged_events(self) -> Array:
        """By [slice, period, interval]: the weight of the flagged cases that had their event after they were lost."""
        return self._events.sum(2)

    def in_scores(self, cells: Columns) -> Columns:
        """The cells of the scores' tally, with those of lost cases divided."""
        of_whole = cells["slice"] == self._slices.whole
        fine_bin, bins = fine_bins(cells, of_whole, self._timeline.scoring, self._timeline)
        band = np.searchsorted(self._bands, self._band(cells, bins.mean[fine_bin])).clip(max=self._bands.size - 1)
        at = (cells["slice"], cells["position"], band)
        divided = _divided(cells, share(self._positives, self._unknown)[at], share(self._lost, self._unknown)[at])

        # Outcomes are less sure for the loss, and the scores are not. So what the classes' squared weights gain
        # stands against the unknown class, which figures of outcomes leave out and those of the scores take in.
        inflation = self._inflation[at][divided.pop("origin")]
        gain = divided["squared_weight"] * (inflation - 1) * (divided["outcome"] != UNKNOWN)
        gainers = np.flatnonzero(gain)
        against = {name: values[gainers] * (name not in (*_SUMS, "cases")) for name, values in divided.items()}
        against |= {"outcome": np.full(gainers.size, UNKNOWN, np.int8), "squared_weight": -gain[gainers]}
        divided["squared_weight"] = divided["squared_weight"] + gain
        return {name: np.concatenate([values, against[name]]) for name, values in divided.items()}

    def in_strata(self, cells: Columns) -> Columns:
        """Cells with no score bin, which are divided as all those of their side are."""
        of_side = self._bands[:, None] % self._sides.count == np.arange(self._sides.count)
        positives, lost, unknown = (values @ of_side for values in (self._positives, self._lost, self._unknown))
        at = (cells["slice"], cells["position"], self._sides.of(cells))
        return _divided(cells, share(positives, unknown)[at], share(lost, unknown)[at])


def _divided(cells: Columns, positive: Array, lost: Array) -> Columns:
    """With two more cells for each of unknown outcome, of which these shares are positive and were lost."""
    is_unknown = cells["outcome"] == UNKNOWN
    parted = np.flatnonzero(is_unknown & (lost > 0))
    origin = np.concatenate([np.arange(is_unknown.size), parted, parted])
    # The share of a cell's cases that stays is often 0 but for rounding.
    stays = np.round(1 - lost * is_unknown, 12)
    part = np.concatenate([stays, positive[parted], lost[parted] - positive[parted]])
    divided = {name: values[origin] * part if name in _SUMS else values[origin] for name, values in cells.items()}
    divided["outcome"][is_unknown.size :] = np.repeat([POSITIVE, NEGATIVE], parted.size)
    divided["cases"][is_unknown.size :] = 0
    return divided | {"origin": origin}
