"""Figures with 95% intervals, in closed form."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from .arrays import Array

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


def joined(figures: list[Figure]) -> Figure:
    """One figure from those of consecutive runs of slices."""
    columns = zip(*(figure.parts for figure in figures), strict=True)
    return Figure(*(None if parts[0] is None else np.concatenate(parts) for parts in columns))  # pyright: ignore[reportArgumentType, reportCallIssue]


def normal(value: Array, variance: Array, low: float = -np.inf, high: float = np.inf) -> Figure:
    half = Z * np.sqrt(np.maximum(variance, 0))
    return Figure(value, np.clip(value - half, low, value), np.clip(value + half, value, high))


def wilson(rate: Array, n: Array) -> Figure:
    """Wilson's score interval for a rate seen in n cases."""
    centre = (n * rate + Z**2 / 2) / (n + Z**2)
    half = Z * np.sqrt(np.maximum(n * rate * (1 - rate), 0) + Z**2 / 4) / (n + Z**2)
    return Figure(rate, np.clip(centre - half, 0, rate), np.clip(centre + half, rate, 1))


def difference(a: Figure, b: Figure) -> Figure:
    """a - b for independent figures, from their own intervals. With Wilson's, this is Newcombe's."""
    value = a.value - b.value
    down, up = np.hypot(a.value - a.lower, b.upper - b.value), np.hypot(a.upper - a.value, b.value - b.lower)
    return Figure(value, value - down, value + up)


def ratio(a: Figure, b: Figure) -> Figure:
    """a / b for independent figures that are not negative (Donner and Zou's form of the same method).

    The upper end is NaN where b could be 0.
    """
    product = a.value * b.value

    def end(top: Array, bottom: Array, sign: int) -> Array:
        # The root of (a - r b)^2 = (a - top)^2 + r^2 (b - bottom)^2, in a form that does not cancel.
        c, q = top * (2 * a.value - top), bottom * (2 * b.value - bottom)
        root = np.sqrt(np.maximum(product**2 - c * q, 0))
        return (product + root) / q if sign > 0 else np.where(c > 0, c / (product + root), 0)

    value = np.where(b.value > 0, a.value / b.value, np.nan)
    upper = np.where(b.lower > 0, end(a.upper, b.lower, 1), np.nan)
    return Figure(value, np.minimum(end(a.lower, b.upper, -1), value), np.maximum(upper, value))
