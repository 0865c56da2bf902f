"""The cells of the scores' tally, laid on the axis that a timeline's thresholds give."""

from dataclasses import replace

import numpy as np

from ..count.grid import sum_units
from ..stats.arrays import CLASSES, Array
from ..stats.axis import Axis
from ..stats.sample import Sample
from ..system.caching import cached_property
from .axis import build_axis
from .dense import Columns, FineCells, accumulate
from .fine_bins import exact_periods, fine_bins
from .slices import Slices
from .timeline import Timeline


class ScoreCells:
    def __init__(self, cells: Columns, slices: Slices, timeline: Timeline) -> None:
        self.cells, self.slices, self.timeline, self.scoring = cells, slices, timeline, timeline.scoring
        self.shape = (len(slices), len(timeline.starts))
        self._of_whole = cells["slice"] == slices.whole
        # By cell, its place among the bins.
        self.fine_bin, self.bins = fine_bins(cells, self._of_whole, self.scoring, timeline)

    def cut_at(self, edges: list[float]) -> "ScoreCells":
        """Split at other edges that were counted, in place of the thresholds."""
        return ScoreCells(self.cells, self.slices, self.timeline.under(self.scoring.cut_at(edges)))

    @cached_property
    def axis(self) -> Axis:
        return build_axis(self.bins, list(self.timeline.baseline), self.scoring)

    @cached_property
    def coarse_of(self) -> Array:
        """By fine bin, its coarse bin."""
        places = np.searchsorted(self.axis.coarse_starts, np.arange(self.bins.low.size), side="right") - 1
        return places.astype(np.int16)

    @property
    def thresholds_passed(self) -> Array:
        """By cell."""
        return self.bins.thresholds_passed.astype(np.int16).take(self.fine_bin)

    @property
    def exact(self) -> Array:
        """By period."""
        return exact_periods(self.cells, self._of_whole, self.bins, self.scoring, self.timeline)

    def summed(self, values: Array, *keys: tuple[Array, int]) -> Array:
        """By [slice, period, ...], from a value for each cell. A further axis is each cell's index, and its size."""
        place = (self.cells["slice"], self.cells["position"], *(index for index, _ in keys))
        return accumulate((*self.shape, *(size for _, size in keys)), place, values)

    def cases(self, classes: Array, flagged: Array) -> Array:
        """By [slice, period, class, flag]."""
        return self.summed(self.cells["cases"], (classes, CLASSES), (flagged, 2))

    def sample(self, classes: Array, flagged: Array) -> Sample:
        """By [slice, period], from each cell's class and flag."""
        by_class = (classes, CLASSES)
        by_bin = (self.coarse_of.take(self.fine_bin), self.axis.coarse_starts.size)
        sums = self.score_sums(by_class)

        def counted_by(size: str) -> Sample:
            sizes = self.cells[size]
            return Sample(self.summed(sizes, by_class, by_bin), self.summed(sizes * flagged, by_class, by_bin), *sums)

        if not self.timeline.ledger.settings.has_unequal_cases:
            return counted_by("weight")
        return replace(counted_by("weight"), squared=counted_by("squared_weight"), unweighted=counted_by("cases"))

    def score_sums(self, *keys: tuple[Array, int]) -> tuple[Array, Array]:
        """Of the scores and of their squares. Whole numbers are added first, those of each size apart."""
        sizes, size_of = np.unique(self.bins.size, return_inverse=True)
        by_size = (size_of.astype(np.int16).take(self.fine_bin), sizes.size)
        score_unit, square_unit = sum_units(sizes / self.scoring.certainty)
        return (
            self.summed(self.cells["score_sum"], *keys, by_size) @ score_unit,
            self.summed(self.cells["square_sum"], *keys, by_size) @ square_unit,
        )

    def fine(self) -> FineCells:
        cells, count = self.cells, self.bins.low.size
        return FineCells(
            (self.shape[0], CLASSES, self.shape[1], count),
            (cells["slice"], cells["outcome"], cells["position"], self.fine_bin),
            (cells["weight"], cells["score_sum"], cells["square_sum"]),
            (np.ones(count), *sum_units(self.bins.size)),
        )
