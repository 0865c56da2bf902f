"""The actuarial life table: the risk that a lost case still had of an event before the horizon.

It assumes that loss is unrelated to the outcome, within a row of the table. Counts are by [..., band, interval].
"""

from typing import NamedTuple

import numpy as np

from .arrays import NEGATIVE, POSITIVE, UNKNOWN, Array, share

# Each interval is taken to have so many further cases at risk, with the hazard that is expected of them. That fills an
# interval which few reached, and is soon outweighed.
_EXPECTED_CASES = 3


class LostCases(NamedTuple):
    """By [..., band]."""

    # How many of them are expected to have had the event.
    positives: Array
    # How many times the binomial variance the band's risk has: Greenwood's over that without loss.
    inflation: Array
    # The `positives` by [..., band, interval] of their events.
    events: Array


def life_tables(cases: Array, usual: Array) -> LostCases:
    """From cases by [..., band, class, interval], where the lost are of unknown class.

    The `usual` cases are one such table, whose hazards are expected of all.
    """

    def parts(table: Array) -> tuple[Array, Array, Array]:
        return table[..., POSITIVE, :], table[..., UNKNOWN, :], table[..., NEGATIVE, :].sum(-1)

    events, lost, survivors = parts(usual)
    return lost_cases(*parts(cases), _usual_hazards(events, _at_risk(events, lost, survivors)))


def _at_risk(events: Array, lost: Array, survivors: Array) -> Array:
    """A lost case is at risk for half of its last interval. The `survivors` were followed to the horizon."""
    leaving = events + lost
    return survivors[..., None] + leaving[..., ::-1].cumsum(-1)[..., ::-1] - lost / 2


def _usual_hazards(events: Array, exposed: Array) -> Array:
    """By [band, interval], for one table: each band's own level, and the shape over time that they share."""
    shape = (events.sum(0) + 0.5 * share(events.sum(), exposed.sum())) / (exposed.sum(0) + 0.5)
    level = (events.sum(1) + 0.5) / (exposed @ shape + 0.5)
    return level[:, None] * shape


def lost_cases(events: Array, lost: Array, survivors: Array, usual: Array) -> LostCases:
    """In cases. The `usual` hazards, scaled to each table's own events, are what is expected of an interval."""
    exposed = _at_risk(events, lost, survivors)
    relative_risk = (events.sum((-2, -1)) + 0.5) / ((exposed * usual).sum((-2, -1)) + 0.5)
    expected = np.minimum(usual * relative_risk[..., None, None], 0.9)
    hazard = (events + _EXPECTED_CASES * expected) / (exposed + _EXPECTED_CASES)

    survives_the_rest = (1 - hazard)[..., ::-1].cumprod(-1)[..., ::-1]
    # It had half of its last interval still to live through.
    risk_when_lost = 1 - survives_the_rest / (1 - hazard) * (1 - hazard / 2)

    alive = survives_the_rest[..., :1] / survives_the_rest
    without_loss = (survivors + (events + lost).sum(-1))[..., None] * alive
    greenwood = hazard / (alive * (1 - hazard))
    thinning = (without_loss + _EXPECTED_CASES) / (exposed + _EXPECTED_CASES)
    inflation = share((greenwood * thinning).sum(-1), greenwood.sum(-1))
    inflation = np.where(lost.any(-1), np.maximum(inflation, 1), 1)
    return LostCases((lost * risk_when_lost).sum(-1), inflation, _unseen_events(lost, hazard))


def _unseen_events(lost: Array, hazard: Array) -> Array:
    events, alive = np.zeros(lost.shape), np.zeros(lost.shape[:-1])
    for interval in range(lost.shape[-1]):
        events[..., interval] = (alive + lost[..., interval] / 2) * hazard[..., interval]
        alive = alive + lost[..., interval] - events[..., interval]
    return events
