"""Between sparse counts and dense arrays, and from periods to windows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..stats.arrays import Array
from ..system.caching import cached_property

Columns = dict[str, Array]


def accumulate(shape: tuple[int, ...], place: tuple[Array, ...], values: Array) -> Array:
    """An array with each value added at its place. Whole numbers are added as such, so their order cannot show."""
    flat = place[0].astype(np.int64)
    for size, index in zip(shape[1:], place[1:], strict=True):
        flat *= size
        flat += index
    dense = np.zeros(shape, values.dtype)
    np.add.at(dense.reshape(-1), flat, values)
    return dense.astype(float, copy=False)


def pool(weights: Array, values: Array, rows: Any = slice(None)) -> Array:
    """Sum [slice, period, ...] into [slice, window, ...], by `weights` of [window, period]."""
    used = np.flatnonzero(weights.any(0))
    reach = slice(used[0], used[-1] + 1) if used.size else slice(0)
    flat = values.reshape(*values.shape[:2], -1)[rows, reach]
    return (weights[:, reach] @ flat).reshape(len(flat), len(weights), *values.shape[2:])


@dataclass(frozen=True, eq=False)
class FineCells:
    """The cells of [slice, class, period, fine bin] that hold any case, which most do not."""

    shape: tuple[int, ...]
    # An array for each axis, with each cell's index on it.
    place: tuple[Array, ...]
    # The cells' weight, score sum and square sum, and by fine bin what one unit of each is worth.
    sums: tuple[Array, ...]
    units: tuple[Array, ...]

    @cached_property
    def _by_slice(self) -> list[Array]:
        order = np.argsort(self.place[0], kind="stable")
        return np.split(order, np.bincount(self.place[0], minlength=self.shape[0]).cumsum()[:-1])

    def dense(self, rows: Array, sums: int = 3) -> list[Array]:
        """The first of the sums for some slices, each by [slice, class, period, fine bin]."""
        runs = [self._by_slice[row] for row in rows]
        cells = np.concatenate(runs)
        slices = np.repeat(np.arange(len(rows)), [run.size for run in runs])
        place = (slices, *(index.take(cells) for index in self.place[1:]))
        shape = (len(rows), *self.shape[1:])
        return [accumulate(shape, place, self.sums[k].take(cells)) * self.units[k] for k in range(sums)]
