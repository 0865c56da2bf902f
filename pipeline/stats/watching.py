"""The median of binned lead times, and a rate of alerts in time."""

from dataclasses import dataclass

import numpy as np

from ..system.caching import cached_property
from .arrays import Array
from .intervals import Figure, Z
from .levels import Level

# With fewer flagged cases, neither figure is near enough to normal for the tails that alerts use.
_FEWEST = 10
# In hours: the minute below which lead times are not told apart.
_SHORTEST = 1 / 60
# The standard deviation of log lead times that one bin can hide, so that equal ones are not taken as certain.
_LEAST_SPREAD = 0.02
# What rounding can add to a sum of shares.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class LeadTimes:
    # By [..., bin]: the weight of the cases, and their mean lead time in hours.
    weight: Array
    hours: Array
    # As many equal cases as the weights are worth.
    n: Array

    @cached_property
    def _shares(self) -> Array:
        return self.weight / self.weight.sum(-1, keepdims=True)

    @property
    def _reach(self) -> Array:
        """How far from a half the share of the cases below the true median can be (Woodruff's interval)."""
        return Z * 0.5 / np.sqrt(self.n)

    def _first_past(self, share: Array | float) -> Array:
        is_past = (self.weight > 0) & (self._shares.cumsum(-1) >= np.minimum(share, 1 - _ROUNDING)[..., None])
        return np.fmin.reduce(np.where(is_past, self.hours, np.nan), -1)

    def median(self) -> Figure:
        """With the interval between two order statistics, which holds for any distribution."""
        value = (self._first_past(0.5 - _ROUNDING) + self._first_past(0.5 + _ROUNDING)) / 2
        return Figure(value, self._first_past(0.5 - self._reach), self._first_past(0.5 + self._reach + 0.5 / self.n))

    def _smooth_log(self, share: Array | float) -> Array:
        """The log of Parzen's mid-quantile, which does not jump where times come in whole hours or days."""
        share = np.asarray(share)
        middle = np.where(self.weight > 0, self._shares.cumsum(-1) - self._shares / 2, np.nan)
        points = np.stack([middle, np.log(np.maximum(self.hours, _SHORTEST))])
        below = np.fmax.reduce(np.where(middle <= share[..., None], points, np.nan), -1)
        above = np.fmin.reduce(np.where(middle >= share[..., None], points, np.nan), -1)
        (low_share, low), (high_share, high) = np.fmin(below, above), np.fmax(below, above)
        along = np.where(high_share > low_share, (share - low_share) / (high_share - low_share), 0)
        return low + along * (high - low)

    def level(self) -> Level:
        width = self._smooth_log(0.5 + self._reach) - self._smooth_log(0.5 - self._reach)
        variance = np.maximum((width / (2 * Z)) ** 2, _LEAST_SPREAD**2 / self.n)
        return Level(self.median().value, np.where(self.n >= _FEWEST, self._smooth_log(0.5), np.nan), variance, self.n)


@dataclass(frozen=True)
class AlertRate:
    """From sums over cases: the first three by weight, and the rest by squared weight. Time is in any one unit."""

    weight: Array
    alerts: Array
    time: Array
    squared_weight: Array
    alerts_squared: Array
    alerts_by_time: Array
    time_squared: Array

    @property
    def _rate(self) -> Array:
        return np.where(self.time > 0, self.alerts / self.time, np.nan)

    @property
    def _worth(self) -> Array:
        """The Poisson count that is as uncertain. A case's alerts come in runs, so the cases are what is sampled."""
        residuals = self.alerts_squared - 2 * self._rate * self.alerts_by_time + self._rate**2 * self.time_squared
        return self.alerts**2 / np.maximum(residuals, _ROUNDING * self.alerts_squared)

    def figure(self) -> Figure:
        """With the score interval of that count."""
        count = np.where(self.alerts > 0, self._worth, 0)
        each = np.where(self.alerts > 0, self._rate / count, self.squared_weight / self.weight / self.time)
        centre, half_width = count + Z**2 / 2, Z * np.sqrt(count + Z**2 / 4)
        lower = np.clip(each * (centre - half_width), 0, self._rate)
        return Figure(self._rate, lower, np.maximum(each * (centre + half_width), self._rate))

    def level(self) -> Level:
        cases = self.weight**2 / self.squared_weight
        alerted = self.alerts**2 / self.alerts_squared
        return Level(self._rate, np.where(alerted >= _FEWEST, np.log(self._rate), np.nan), 1 / self._worth, cases)
