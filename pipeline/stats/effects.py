"""Familiar sizes of a change in the scores."""

import numpy as np

from .arrays import Array, below, normalised, share, sum_last_axis


def psi(base: Array, now: Array) -> Array:
    """The population stability index on the baseline's deciles, as near as the bins allow.

    Half a case is added to each decile, so that an empty one gives a finite figure.
    """
    # Divided last, so that rounding cannot move a bin that lies exactly on a decile.
    deciles = share(10 * below(base), sum_last_axis(base)[..., None]).astype(int).clip(max=9)[..., None] == np.arange(
        10
    )
    before, after = ((counts[..., None, :] @ deciles.astype(float))[..., 0, :] for counts in (base, now))
    used = before + after > 0
    before, after = (normalised((counts + 0.5) * used) + ~used for counts in (before, after))
    index = ((after - before) * np.log(after / before)).sum(-1)
    return np.where((sum_last_axis(base) > 0) & (sum_last_axis(now) > 0), index, np.nan)


def wasserstein(base: Array, now: Array, bin_score: Array) -> Array:
    """The area between the two distribution functions, in score units."""
    before, after = (counts.cumsum(-1) / counts.sum(-1, keepdims=True) for counts in (base, now))
    return np.abs(after - before)[..., :-1] @ np.abs(np.diff(bin_score))
