"""Which slice a signal is put on. Arrays are by [slice, window, metric]."""

import numpy as np

from ..cube.slices import Slices
from ..stats.arrays import Array
from ..stats.chance import CLEAR, beyond_chance
from .evidence import Contrasts

# All of these were set by judgement; the alerts study measures the result.
# An intersection explains a change only if it does so better than a plain subgroup, by this much chi-square for
# each further column. Being within a segment counts as one.
_INTERSECTION_PENALTY = 6
# A subgroup carries its total's signal alone if its own z reaches the first, and its rest's is under the second.
_MOVED_Z = 2.5
_STILL_Z = 2
# A slice this far short of its own critical z can still be the better account of another's signal.
_NEARLY = 1
# What a slice's chi-square counts for where its rest moved further than it did.
_MOVED_LESS = 0.5
# The metrics overlap, so the few strongest stand for all.
_STRONGEST_METRICS = 3

_WINDOWS_AND_METRICS = (1, 2)


def culprit(slices: Slices, contrasts: Contrasts, signal: Array) -> tuple[int, Array]:
    """The row whose change accounts best for some signal, and by [window, metric] where it shows that change."""
    is_subgroup = ~slices.is_total
    if not signal[is_subgroup].any():
        carried = signal[slices.parent] & _alone_in_moving(contrasts)
        signal = np.where(is_subgroup[:, None, None], carried, signal)
    if not signal[is_subgroup].any():
        clearest_z = np.where(signal, contrasts.z, -np.inf).max(_WINDOWS_AND_METRICS)
        total = int(clearest_z.argmax())
        return total, signal[total]

    nearly = (contrasts.z >= contrasts.critical - _NEARLY) & contrasts.matters & contrasts.stands_out & signal.any(0)
    candidates = is_subgroup & (signal | nearly).any(_WINDOWS_AND_METRICS)
    row = int(np.where(candidates, _strength(slices, contrasts), -np.inf).argmax())
    shows = signal[row] if signal[row].any() else nearly[row]
    if slices.is_segment[row] and (inside := _within_segment(slices, contrasts, signal, row, shows)):
        return inside
    for total in (int(slices.parent[row]), slices.whole):
        if signal[total].any() and _moved_with_most(slices, contrasts, row, shows):
            return total, signal[total]
    return row, shows


def _within_segment(
    slices: Slices, contrasts: Contrasts, signal: Array, segment: int, shows: Array
) -> tuple[int, Array] | None:
    """The subgroup that a segment's signal comes from, if it is one's."""
    inside = (slices.parent == segment)[:, None, None]
    own = signal & inside
    if not own.any():
        own = shows & inside & _alone_in_moving(contrasts)
    row = int(np.where(own.any(_WINDOWS_AND_METRICS), _strength(slices, contrasts), -np.inf).argmax())
    return (row, own[row]) if own.any() and not _moved_with_most(slices, contrasts, row, own[row]) else None


def family_of(slices: Slices, row: int) -> Array:
    """The rows of a subgroup and its siblings."""
    return next(family.rows for family in slices.families if row in family.rows)


def _moved_with_most(slices: Slices, contrasts: Contrasts, row: int, shows: Array) -> bool:
    """Whether, where it is clearest, a sibling moved at least half as far, and such subgroups are most of the total."""
    family = family_of(slices, row)
    place = np.unravel_index(np.where(shows, contrasts.z[row], -np.inf).argmax(), shows.shape)
    own, variance = contrasts.own[:, *place], contrasts.own_variance[:, *place]
    alike = (own / own[row] >= 0.5) & beyond_chance(own, variance, CLEAR)
    weight = 1 / variance[family]
    return bool(alike[family].sum() > 1 and weight[alike[family]].sum() > weight.sum() / 2)


def _alone_in_moving(contrasts: Contrasts) -> Array:
    """Subgroups that moved while their rest did not: a large one can carry its total's test by itself."""
    rest_change = contrasts.own - contrasts.contrast
    rest_z = np.abs(rest_change) / np.sqrt(contrasts.variance - contrasts.own_variance)
    return (contrasts.z >= _MOVED_Z) & (rest_z < _STILL_Z) & contrasts.matters & contrasts.stands_out


def _strength(slices: Slices, contrasts: Contrasts) -> Array:
    """By slice, in chi-square: how far it both stands out from its rest and is itself the one that moved."""
    against_baseline = contrasts.own**2 / contrasts.own_variance
    against_rest = contrasts.contrast**2 / contrasts.variance
    rest_change = contrasts.own - contrasts.contrast
    credit = np.where(np.abs(contrasts.own) >= np.abs(rest_change), 1, _MOVED_LESS)
    chi_square = credit * np.minimum(against_baseline, against_rest)
    by_window = np.sort(chi_square, axis=-1)[..., -_STRONGEST_METRICS:].mean(-1)

    penalty = np.zeros(len(slices))
    for family in slices.families:
        penalty[family.rows] = _INTERSECTION_PENALTY * (len(family.columns) - 1)
    penalty += _INTERSECTION_PENALTY * (slices.is_within_segment | slices.repeats_segment)
    return by_window.max(-1) - penalty
