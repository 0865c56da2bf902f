"""Tails of distributions, where the tests need something other than scipy's own."""

import numpy as np
from scipy.special import chdtrc, ndtri

from .arrays import Array


def chi_square_tail(statistic: Array, freedom: Array) -> Array:
    """With no degrees of freedom nothing was tested, and it is 1."""
    return np.where(freedom > 0, chdtrc(np.maximum(freedom, 1), statistic), 1)


def student_bound(p: Array | float, freedom: Array) -> Array:
    """A bound just outside Student's quantile: by under 2% from ten degrees of freedom, out to tails of 1e-6.

    The alerts' error rates were measured with this margin, since their degrees of freedom are only estimates.
    """
    z = ndtri(p)
    exponent = z**2 * (freedom - 1.5) / (freedom - 1) ** 2
    return np.sign(z) * np.sqrt(freedom * np.expm1(exponent))
