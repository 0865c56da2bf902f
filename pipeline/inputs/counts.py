"""One input's counts as arrays, and what they say of its values in some windows."""

from dataclasses import dataclass

import numpy as np

from ..count.binning import Effects
from ..count.input_bins import ABSENT, IS_MISSING, OTHER, OUTER_BINS, PLACE_UNIT, InputBins
from ..cube.dense import Columns, accumulate, pool
from ..stats.arrays import UNKNOWN, Array, dot, normalised, pick, share, sum_last_axis
from ..system.caching import cached_property


@dataclass(frozen=True, eq=False)
class Layout:
    """The bins that one input's cases occupy, in the order of its arrays' last axis."""

    name: str
    bins: InputBins
    codes: Array
    effects: Effects

    @property
    def is_measure(self) -> bool:
        """Whether it is a number that had more than two values."""
        return len(self.bins.edges) > 3

    @cached_property
    def is_missing(self) -> Array:
        return self.codes == IS_MISSING

    @cached_property
    def is_unknown(self) -> Array:
        """Categories that the baseline had few or none of, or text in place of a number."""
        return (self.codes == OTHER) | (not self.bins.is_numeric) & (self.codes >= len(self.bins.categories))

    @cached_property
    def is_value(self) -> Array:
        return ~self.is_missing & ~self.is_unknown

    @cached_property
    def _within_range(self) -> Array:
        """The codes, with a number outside the baseline's range in the nearest bin inside it."""
        if not self.bins.is_numeric:
            return np.where(self.is_unknown, OTHER, self.codes)
        return np.where(self.is_value, self.codes.clip(OUTER_BINS, OUTER_BINS + len(self.bins.edges) - 2), self.codes)

    @cached_property
    def beyond_range(self) -> Array:
        """-1 under the baseline's range, 1 over it, and else 0."""
        return np.sign(self.codes - self._within_range) * self.is_value

    @cached_property
    def compared(self) -> Array:
        """By [bin, group]: the baseline's bins, with one more on each side of its range."""
        return _membership(self._within_range + self.beyond_range)

    def deciles(self, baseline: Array) -> Array:
        """By [bin, group]: the same, with the outer hundredths of everyone's `baseline` joined to their neighbours."""
        if not self.bins.is_numeric:
            return self.compared
        held = self.codes[self.is_value & (baseline > 0.02 * baseline[self.is_value].sum())]
        joined = self.codes.clip(held.min(), held.max()) if held.size else self.codes
        return _membership(np.where(self.is_value & self.is_measure, joined, self._within_range))

    @cached_property
    def direct(self) -> Array:
        return np.array([self.effects.direct.get(code, 0) for code in self._within_range.tolist()], float)

    @cached_property
    def marginal(self) -> Array:
        return np.array([self.effects.marginal.get(code, 0) for code in self._within_range.tolist()], float)

    @cached_property
    def ends(self) -> tuple[Array, Array]:
        """Of a number's bins, where each starts and how wide it is. Both are 0 for any other bin."""
        if not self.bins.is_numeric:
            return np.zeros(self.codes.size), np.zeros(self.codes.size)
        edges = self.bins.all_edges
        return edges[self.codes] * self.is_value, np.diff(edges)[self.codes] * self.is_value


def _membership(groups: Array) -> Array:
    return (groups[:, None] == np.unique(groups)).astype(float)


@dataclass(frozen=True, eq=False)
class InputCounts:
    """By [slice, period or window, ...]. Cases from a file that lacks the column are only in `absent`."""

    layout: Layout
    # By [..., class, bin].
    weight: Array
    # By [..., bin]: the cases, and the sums of their places in the bin and of those squared.
    cases: Array
    places: Array
    squares: Array
    squared_weight: Array
    absent: Array

    @classmethod
    def of(cls, name: str, bins: InputBins, effects: Effects, cells: Columns, shape: tuple[int, int]) -> "InputCounts":
        is_absent = cells["input_bin"] == ABSENT
        absent = accumulate(shape, (cells["slice"], cells["position"]), cells["cases"] * is_absent)
        cells = {key: values[~is_absent] for key, values in cells.items()}
        codes = np.union1d(cells["input_bin"], [IS_MISSING, OTHER]).astype(int)
        at = (cells["slice"], cells["position"], np.searchsorted(codes, cells["input_bin"]))
        cases, places, squares = (
            accumulate((*shape, codes.size), at, cells[key]) for key in ("cases", "place_sum", "square_sum")
        )
        return cls(
            Layout(name, bins, codes, effects),
            accumulate((*shape, UNKNOWN + 1, codes.size), (*at[:2], cells["outcome"], at[2]), cells["weight"]),
            cases,
            places * PLACE_UNIT,
            squares * PLACE_UNIT,
            accumulate(shape, at[:2], cells["squared_weight"]),
            absent,
        )

    def pooled(self, weights: Array, rows: Array | slice = slice(None)) -> "InputCounts":
        """By window, from `weights` of [window, period]."""
        arrays = (self.weight, self.cases, self.places, self.squares, self.squared_weight, self.absent)
        return InputCounts(self.layout, *(pool(weights, values, rows) for values in arrays))

    @cached_property
    def by_bin(self) -> Array:
        return self.weight.sum(-2)

    @cached_property
    def total(self) -> Array:
        return sum_last_axis(self.by_bin)

    @cached_property
    def cases_per_weight(self) -> Array:
        """What turns a weight into as many equal cases as it is worth."""
        return share(self.total, self.squared_weight)

    def share_of(self, bins: Array) -> Array:
        return self.by_bin @ bins / self.total

    def moments_of(self, by_bin: Array) -> tuple[Array, Array]:
        """The mean and variance, among the cases that have one of the baseline's kinds of value, of a figure by bin."""
        shares = normalised(self.by_bin * self.layout.is_value)
        mean = shares @ by_bin
        return mean, np.maximum(shares @ by_bin**2 - mean**2, 0)

    @cached_property
    def bin_means(self) -> Array:
        low, width = self.layout.ends
        means = low + width * share(self.places, self.by_bin)
        # Places are stored rounded, which would turn a bin of zeros into one of -0.000000005.
        scale = 10 ** np.floor(-np.log10(4 * PLACE_UNIT * np.where(width > 0, width, 1)))
        return np.where(self.bin_variances > 0, means, np.round(means * scale) / scale + 0.0)

    @cached_property
    def bin_variances(self) -> Array:
        """0 where a bin holds one value."""
        in_widths = share(self.squares, self.by_bin) - share(self.places, self.by_bin) ** 2
        return np.where(in_widths > 4 * PLACE_UNIT, in_widths, 0) * self.layout.ends[1] ** 2

    @cached_property
    def _of_numbers(self) -> Array:
        """The shares of the bins among the cases with a number, and NaN if there is none."""
        weight = self.by_bin * self.layout.is_value * self.layout.bins.is_numeric
        return weight / sum_last_axis(weight)[..., None]

    @cached_property
    def mean(self) -> Array:
        return dot(self._of_numbers, self.bin_means)

    @cached_property
    def spread(self) -> Array:
        return np.sqrt(dot(self._of_numbers, self.bin_variances + (self.bin_means - self.mean[..., None]) ** 2))

    @property
    def median(self) -> Array:
        """As if its bin were filled evenly, with that bin's own mean and variance."""
        reached = self._of_numbers.cumsum(-1)
        middle = (reached >= 0.5).argmax(-1)
        along = 1 - (pick(reached, middle) - 0.5) / pick(self._of_numbers, middle)
        estimate = pick(self.bin_means, middle) + (along - 0.5) * np.sqrt(12 * pick(self.bin_variances, middle))
        low, width = self.layout.ends
        return estimate.clip(low[middle], low[middle] + width[middle])
