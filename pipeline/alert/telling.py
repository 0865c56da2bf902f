"""Which periods an incident's message tells of, and which it sets them against."""

from typing import NamedTuple

import numpy as np

from ...schemas.names import SPAN_LENGTHS
from ..cube.cube import Cube
from ..cube.timeline import Window
from ..present.sentences import Account, account_for
from ..stats.causes import LOST_INPUT
from .incidents import Incident
from .replay import Replay

# Times of year are the same if the cosine between them is within this of the closest: about two days.
_SAME_DAYS = 0.0006


class Telling(NamedTuple):
    window: Window
    # Empty for the baseline.
    against: Window
    # Whether both have outcomes.
    final: bool
    account: Account


def telling(replay: Replay, incident: Incident) -> Telling:
    cube, row = replay.cube, incident.row
    periods, against, final = _periods(replay, incident)
    year = periods[-SPAN_LENGTHS["last_12"] :]
    if alike := _same_season(replay, row, year, against):
        return Telling(year, alike, final, account_for(cube, row, year, final, alike, alerted=True))
    window, account = _clearest_account(cube, row, periods, against, final)
    return Telling(window, against, final, account)


def _periods(replay: Replay, incident: Incident) -> tuple[Window, Window, bool]:
    """The incident's periods and those that it is set against: the ones with outcomes, if both sides have some."""
    timeline = replay.cube.timeline
    with_outcomes = incident.periods(timeline, replay.has_outcomes)
    against = tuple(position for position in incident.against if replay.has_outcomes[position])
    if with_outcomes and (against or not incident.against):
        return with_outcomes, against, True
    return incident.periods(timeline), incident.against, False


def _same_season(replay: Replay, row: int, window: Window, against: Window) -> Window:
    """For a slice with seasons, earlier periods at the same time of year, so that no season passes for harm.

    They are of those that it was found against, if those have every such time, and else of the baseline.
    """
    timeline, seasons = replay.timeline, replay.detector_for(window).seasons
    if not seasons.is_seasonal[[row, replay.cube.slices.parent[row]]].any():
        return ()
    has_each = against and (seasons.waves[list(window)] @ seasons.waves[list(against)].T).max(1).min() > 1 - _SAME_DAYS
    earlier = np.array(against if has_each else timeline.baseline)
    closeness = seasons.waves[list(window)] @ seasons.waves[earlier].T
    return tuple(earlier[np.isclose(closeness, closeness.max(1, keepdims=True), atol=_SAME_DAYS).any(0)].tolist())


def _clearest_account(cube: Cube, row: int, periods: Window, against: Window, final: bool) -> tuple[Window, Account]:
    """The latest three periods tell today's story; more are pooled only where those leave it open."""
    recent = periods[-SPAN_LENGTHS["last_3"] :]
    longer = periods[-SPAN_LENGTHS["last_12"] :]
    account = account_for(cube, row, recent, final, against, alerted=True)
    if account.cause == "unclear" and account.detail != LOST_INPUT and longer != recent:
        return longer, account_for(cube, row, longer, final, against, alerted=True)
    return recent, account
