"""Which early reads are withheld. Two ages' positives differ by the events between them, which may be few."""

from collections.abc import Sequence

import numpy as np

from ..cube.cube import Cube
from ..cube.timeline import Window
from ..stats.arrays import POSITIVE, UNKNOWN, Array
from ..system.caching import cached_property
from .pattern import is_small
from .strict import strictly_hidden


class EarlyGate:
    """For one version. Of two ages that are too close it withholds the earlier, since the later says more."""

    def __init__(self, whole: Cube) -> None:
        self._main = whole.joint or whole
        self._reads = {days: read.joint or read for days, read in whole.early.items()}
        self._limit = whole.settings.privacy.small_count

    def withholds(self, part: Cube, windows: Sequence[Window]) -> Array:
        """By [slice, window], for the whole or one segment of an early read."""
        days = part.timeline.ledger.age
        assert days
        weights = self._main.timeline.weights(windows)
        # The numbers of cases must fit together with those of the other tables.
        withheld = self._main.gate.protects(windows, outcomes=True)
        for later in (*(read for age, read in self._reads.items() if age > days), self._main):
            between = np.abs(_classes(later) - _classes(self._reads[days]))[..., POSITIVE] * _is_read(later)
            withheld = withheld | is_small(between @ weights.T, self._limit)
        if self._main.settings.privacy.strict:
            withheld |= self._strictly_hidden @ weights.T > 0
        rows = self._main.slices.index(part.slices[0]) + part.slices.rows
        return withheld[rows] | part.gate.withholds(windows, outcomes=True)

    @cached_property
    def _strictly_hidden(self) -> Array:
        """By [slice, period]: few had their event or were lost between two ages, or it covers for such a slice."""
        so_far = np.zeros_like(_classes(self._main)[..., :2])
        steps = []
        for read in (*self._reads.values(), self._main):
            by_then = np.where(_is_read(read)[:, None], _classes(read)[..., [POSITIVE, UNKNOWN]], so_far)
            steps.append(np.abs(by_then - so_far))
            so_far = by_then
        published = np.ones(so_far.shape[1], bool)
        return strictly_hidden(np.stack(steps, axis=2), self._main.slices, published, self._limit)


def _classes(cube: Cube) -> Array:
    """Cases by [slice, period, class]."""
    return cube.gate.cases.sum(-1)


def _is_read(cube: Cube) -> Array:
    return cube.timeline.final & cube.timeline.usable
