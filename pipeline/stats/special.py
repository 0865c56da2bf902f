"""The few special functions that the statistics use.

Importing scipy for them would take a tenth of a run of a million rows. The tests hold them to scipy's.
"""

import math
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl

from .arrays import Array

normal_quantile = NormalDist().inv_cdf


def expit(x: Any) -> Array:
    result = np.negative(x, out=np.empty(np.shape(x)))
    with np.errstate(over="ignore"):
        np.exp(result, out=result)
    result += 1
    return np.divide(1, result, out=result)[()]


def logit(p: Any) -> Array:
    return np.log(p / (1 - p))


def normal_cdf(x: Array) -> Array:
    return (pl.Series(np.ravel(x) / -math.sqrt(2)).erfc().to_numpy() / 2).reshape(np.shape(x))


def chi_square_tail(statistic: Array, freedom: Array) -> Array:
    """Exact, for small whole degrees of freedom: each two more add one term. With none, it is 1."""
    half, odd = statistic / 2, freedom % 2
    tail = np.where(odd, 2 * normal_cdf(-np.sqrt(statistic)), 0)
    term = np.exp(-half) * np.where(odd, np.sqrt(half) / math.gamma(1.5), 1)
    for k in range(1, int(freedom.max(initial=0)) // 2 + 1):
        tail, term = tail + term * (2 * k <= freedom), term * half / (k + odd / 2)
    return np.where(freedom > 0, np.minimum(tail, 1), 1)


def student_quantile(p: float, freedom: Array) -> Array:
    """A closed form that errs outward: by under 2% from ten degrees of freedom, out to tails of 1e-6."""
    z = normal_quantile(p)
    return np.sign(z) * np.sqrt(freedom * np.expm1(z**2 * (freedom - 1.5) / (freedom - 1) ** 2))
