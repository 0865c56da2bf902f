"""Lead times and alerts under watch, for some slices and windows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ...schemas.names import Status
from ..count.tallies import NO_LEAD
from ..count.watch_aggregate import lead_bin
from ..stats.arrays import POSITIVE, Array
from ..stats.intervals import Figure
from ..stats.levels import Level
from ..stats.watching import AlertRate, LeadTimes
from ..system.caching import cached_property
from .dense import Columns, accumulate

if TYPE_CHECKING:
    from .cube import Cube
    from .timeline import Window

_MINUTES_IN_100_DAYS = 100 * 24 * 60
# The events that a life table expects in one of its intervals are spread over so many times.
_TIMES_IN_AN_INTERVAL = 4


@dataclass(frozen=True)
class WatchCells:
    """The rows of the two tallies, each with its `slice` and `position`."""

    leads: Columns
    alerts: Columns

    def with_unseen_events(self, events: Array, horizon_days: float) -> WatchCells:
        """From their weight by [slice, period, interval]. Without them, loss would hide the longest warnings."""
        spread = np.repeat(events / _TIMES_IN_AN_INTERVAL, _TIMES_IN_AN_INTERVAL, axis=-1)
        row, position, step = np.nonzero(spread > 0)
        minutes = (step + 0.5) / spread.shape[-1] * horizon_days * 24 * 60
        weight = spread[row, position, step]
        unseen = {
            "slice": row,
            "position": position,
            "lead_bin": pl.select(lead_bin(pl.lit(pl.Series(minutes)))).to_series().to_numpy(),
            "cases": np.zeros(row.size, int),
            "weight": weight,
            "squared_weight": np.zeros(row.size),
            "minutes": weight * minutes,
        }
        return replace(self, leads={name: np.concatenate([self.leads[name], unseen[name]]) for name in unseen})


@dataclass(frozen=True, eq=False)
class Watching:
    """The fields of its `Measures`. Holding that would make a cycle, and keep all its arrays until a collection."""

    cube: Cube
    windows: Sequence[Window]
    rows: Array
    cut: int | None

    def lead_time(self) -> Figure:
        cube, windows, rows = self.cube, self.windows, self.rows
        status = np.where(cube.gate.withholds_leads(windows)[rows], Status.withheld, Status.ok)
        status = np.where(self._has_leads, status, Status.no_data).astype(np.int8)
        return replace(self._lead_times.median(), denominator=self._warned, status=status)

    def lead_time_level(self) -> Level:
        is_few = self._warned < self.cube.gate.fewest_shown
        return self._comparable(self._lead_times.level(), self._has_leads & ~is_few)

    def alert_rate(self) -> Figure:
        status = np.where(self._is_still_scored, Status.partial, Status.ok)
        status = np.where(self._has_alerts, status, Status.no_data).astype(np.int8)
        return replace(self._alert_rate.figure(), denominator=self._cases.sum((2, 3)), status=status)

    def alert_rate_level(self) -> Level:
        return self._comparable(self._alert_rate.level(), self._has_alerts & ~self._is_still_scored)

    @property
    def _is_still_scored(self) -> Array:
        """By window. A stay's first days may have more alerts than its last, so unfinished stays are not compared."""
        timeline = self.cube.timeline
        return self._weights @ [timeline.ledger.is_still_scored(start) for start in timeline.starts] > 0

    def _comparable(self, level: Level, is_known: Array) -> Level:
        """Neither figure can be cut again, so only windows that were flagged at this cut's threshold are tested."""
        cube, cut = self.cube, self.cut
        if cut is not None and len(cube.scoring.thresholds) > 1:
            at_the_time = [cube.timeline.threshold(window) for window in self.windows]
            is_known = is_known & np.array([one == cube.scoring.thresholds[cut] for one in at_the_time])
        value, test_scale = (np.where(is_known, one, np.nan) for one in (level.value, level.test_scale))
        return replace(level, value=value, test_scale=test_scale)

    @cached_property
    def _weights(self) -> Array:
        return self.cube.timeline.weights(self.windows)

    @cached_property
    def _cases(self) -> Array:
        """By [slice, window, class, flag]."""
        return np.einsum("wp,spcf->swcf", self._weights, self.cube.gate.cases[self.rows])

    @property
    def _warned(self) -> Array:
        return self._cases[..., POSITIVE, 1]

    def _own(self, cells: Columns) -> Columns:
        own = np.flatnonzero(np.isin(cells["slice"], self.rows))
        return {name: values[own] for name, values in cells.items()}

    @cached_property
    def _cells(self) -> WatchCells:
        """Those of these slices."""
        return WatchCells(self._own(self.cube.watch_cells.leads), self._own(self.cube.watch_cells.alerts))

    def _summed(self, cells: Columns, values: Array, bins: Array | None = None) -> Array:
        """By [slice, window], and by bin if the cells' `bins` are given."""
        slices, place = np.unique(self.rows, return_inverse=True)
        in_bin = np.zeros(values.size, int) if bins is None else bins
        shape = (slices.size, self._weights.shape[1], in_bin.max(initial=0) + 1)
        where = (np.searchsorted(slices, cells["slice"]), cells["position"], in_bin)
        pooled = (self._weights @ accumulate(shape, where, values))[place]
        return pooled[..., 0] if bins is None else pooled

    @cached_property
    def _has_leads(self) -> Array:
        """False with a separate baseline, or a period that was retained before these were counted."""
        return self._summed(self._cells.leads, self._cells.leads["cases"]) == self._warned

    @cached_property
    def _has_alerts(self) -> Array:
        return self._summed(self._cells.alerts, self._cells.alerts["cases"]) == self._cases.sum((2, 3))

    @cached_property
    def _lead_times(self) -> LeadTimes:
        cells = self._cells.leads
        is_timed = cells["lead_bin"] != NO_LEAD
        _, bins = np.unique(cells["lead_bin"], return_inverse=True)
        weight, minutes = (self._summed(cells, cells[name] * is_timed, bins) for name in ("weight", "minutes"))
        seen = self._summed(cells, cells["weight"] * (is_timed & (cells["cases"] > 0)))
        n = seen**2 / self._summed(cells, cells["squared_weight"] * is_timed)
        return LeadTimes(weight, minutes / weight / 60, n)

    @cached_property
    def _alert_rate(self) -> AlertRate:
        cells = self._cells.alerts
        sums = {name: self._summed(cells, cells[name]) for name in cells.keys() - {"slice", "position", "cases"}}
        return AlertRate(
            weight=sums["weight"],
            alerts=sums["alerts"],
            time=sums["minutes"] / _MINUTES_IN_100_DAYS,
            squared_weight=sums["squared_weight"],
            alerts_squared=sums["alerts_squared"],
            alerts_by_time=sums["alerts_by_minutes"] / _MINUTES_IN_100_DAYS,
            time_squared=sums["minutes_squared"] / _MINUTES_IN_100_DAYS**2,
        )
