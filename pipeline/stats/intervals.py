"""Figures with 95% intervals, in closed form."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from .arrays import Array

# The 97.5th percentile of the standard normal.
Z = 1.959963984540054


@dataclass(frozen=True)
class Figure:
    """NaN where it is undefined. `status` is set where it can also be refused for other reasons."""

    value: Array
    lower: Array
    upper: Array
    numerator: Array | None = None
    denominator: Array | None = None
    status: Array | None = None

    def __getitem__(self, index: Any) -> "Figure":
        return Figure(*(None if part is None else part[index] for part in self.parts))  # pyright: ignore[reportArgumentType]

    @property
    def parts(self) -> list[Array | None]:
        return [getattr(self, field.name) for field in fields(self)]

    def resting_on(self, denominator: Array) -> "Figure":
        return replace(self, denominator=denominator)


def concatenated(figures: list[Figure]) -> Figure:
    """One figure from those of consecutive runs of slices."""
    columns = zip(*(figure.parts for figure in figures), strict=True)
    return Figure(*(None if parts[0] is None else np.concatenate(parts) for parts in columns))  # pyright: ignore[reportArgumentType, reportCallIssue]


def normal(value: Array, variance: Array, low: float = -np.inf, high: float = np.inf) -> Figure:
    """Wald's interval, kept from `low` to `high`."""
    half_width = Z * np.sqrt(np.maximum(variance, 0))
    lower = np.clip(value - half_width, low, value)
    upper = np.clip(value + half_width, value, high)
    return Figure(value, lower, upper)


def wilson(rate: Array, n: Array) -> Figure:
    """Wilson's score interval for a rate seen in n cases: the p for which (rate - p)^2 <= Z^2 p (1 - p) / n."""
    centre = (n * rate + Z**2 / 2) / (n + Z**2)
    count_variance = np.maximum(n * rate * (1 - rate), 0)
    half_width = Z * np.sqrt(count_variance + Z**2 / 4) / (n + Z**2)
    lower = np.clip(centre - half_width, 0, rate)
    upper = np.clip(centre + half_width, rate, 1)
    return Figure(rate, lower, upper)


def difference(a: Figure, b: Figure) -> Figure:
    """a - b for independent figures, from their own intervals. With Wilson's, this is Newcombe's."""
    value = a.value - b.value
    down = np.hypot(a.value - a.lower, b.upper - b.value)
    up = np.hypot(a.upper - a.value, b.value - b.lower)
    return Figure(value, value - down, value + up)


def ratio(a: Figure, b: Figure) -> Figure:
    """a / b for independent figures that are not negative (Donner and Zou's form of the same method).

    Each end is the r at which the interval of a - r b just reaches 0. With the ends of a and b that bear on it,

        (a - r b)^2 = (a - a_end)^2 + r^2 (b - b_end)^2,   or   square r^2 - 2 a b r + constant = 0.

    The upper end is NaN where b could be 0.
    """
    product = a.value * b.value

    def quadratic(a_end: Array, b_end: Array) -> tuple[Array, Array, Array]:
        """Its two coefficients, and a sum from which either root follows without cancelling."""
        square = b_end * (2 * b.value - b_end)
        constant = a_end * (2 * a.value - a_end)
        discriminant = np.maximum(product**2 - constant * square, 0)
        return square, constant, product + np.sqrt(discriminant)

    value = np.where(b.value > 0, a.value / b.value, np.nan)
    _, constant, root_sum = quadratic(a.lower, b.upper)
    lower = np.where(constant > 0, constant / root_sum, 0)
    square, _, root_sum = quadratic(a.upper, b.lower)
    upper = np.where(b.lower > 0, root_sum / square, np.nan)
    return Figure(value, np.minimum(lower, value), np.maximum(upper, value))
