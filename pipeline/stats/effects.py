"""Familiar sizes of a change in the scores, from counts by [..., bin]. Each is NaN where a side has no cases."""

import numpy as np

from .arrays import Array, below, normalised, share, sum_last_axis

_DECILES = 10


def psi(base: Array, now: Array) -> Array:
    """The population stability index, sum((q - p) log(q / p)), on the baseline's deciles as near as the bins allow.

    Half a case is added to each decile that either side has cases in, so that an empty one gives a finite figure.
    """
    base_cases = sum_last_axis(base)
    # Divided last, so that rounding cannot move a bin that lies exactly on a decile.
    decile = share(_DECILES * below(base), base_cases[..., None]).astype(int).clip(max=_DECILES - 1)
    # By [..., bin, decile].
    membership = (decile[..., None] == np.arange(_DECILES)).astype(float)
    base_counts = (base[..., None, :] @ membership)[..., 0, :]
    now_counts = (now[..., None, :] @ membership)[..., 0, :]

    used = base_counts + now_counts > 0
    # A decile that is not used gets 1 on both sides, and so adds nothing.
    before = np.where(used, normalised((base_counts + 0.5) * used), 1)
    after = np.where(used, normalised((now_counts + 0.5) * used), 1)
    index = ((after - before) * np.log(after / before)).sum(-1)
    return np.where((base_cases > 0) & (sum_last_axis(now) > 0), index, np.nan)


def wasserstein(base: Array, now: Array, bin_score: Array) -> Array:
    """The area between the two distribution functions, in score units."""
    before = base.cumsum(-1) / base.sum(-1, keepdims=True)
    after = now.cumsum(-1) / now.sum(-1, keepdims=True)
    step_to_next_bin = np.abs(np.diff(bin_score))
    return np.abs(after - before)[..., :-1] @ step_to_next_bin
