"""The smallest change in each slice that the alerts would find four times in five.

Arrays are by [slice, span, metric].
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, ndtri

from ...schemas.metrics import METRICS, WATCHED, Metric
from ...schemas.names import SPAN_LENGTHS, Status
from ..cube.cube import Cube
from ..cube.timeline import Span, Timeline, Window
from ..stats.arrays import Array
from ..stats.levels import Level
from ..tables.blocks import Block
from ..tables.drift import baseline_status
from ..tables.rows import TableRows, first_of, where
from .detect import Detector
from .evidence import Evidence
from .excess import Excess
from .watch import (
    IS_AS_IS,
    IS_RATIO,
    IS_SCORE,
    NEEDS_OUTCOMES,
    UNITS,
    is_tested_on,
    movement_from,
)

# An estimate falls short of the truth by more than so many standard errors one time in five.
_POWER_Z = ndtri(0.8)
# Periods to come are taken to be as large as the mean of the latest few.
_RECENT_PERIODS = 3
# The search for a change ends here on the test's scale. In log-odds, that takes a rate from 5% to 95%.
_LARGEST_SHIFT = 6
# These narrow it to 0.0001.
_BISECTIONS = 16
_LENGTHS = list(SPAN_LENGTHS.values())


def detectable_table(detector: Detector, excess: Excess) -> Iterator[Block]:
    """For a change that lasts 1, 3 or 12 periods, while the slice's siblings hold."""
    cube = detector.cube
    timeline = cube.timeline
    recent = timeline.window(timeline.complete & ~timeline.external)[-_RECENT_PERIODS:]
    if not (recent and timeline.baseline):
        return
    volume = _period_volume(detector, recent) * np.array(_LENGTHS)[:, None]

    upward = _smallest_change(detector, excess, volume, sign=1)
    downward = _smallest_change(detector, excess, volume, sign=-1)
    # Scores are tested on a scale that rises with risk, whichever way they run.
    runs_backward = IS_SCORE & (cube.scoring.sign < 0)
    rise = np.where(runs_backward, downward, upward)
    fall = np.where(runs_backward, upward, downward)

    table_rows = TableRows(cube, _spans(timeline, recent))
    for place, name in enumerate(WATCHED):
        if not is_tested_on(cube, name):
            continue
        base = detector.base[..., place]
        status = _status(cube, METRICS[name], base, volume[..., place])
        if UNITS[place] in ("percent", "fraction"):
            # Half a case is added for the test, which must not make room for a change that the figure has not.
            rise[..., place] = np.minimum(rise[..., place], 1 - base.value)
            fall[..., place] = np.minimum(fall[..., place], base.value)
        figures = {"baseline": base.value, "smallest_rise": rise[..., place], "smallest_fall": fall[..., place]}
        yield table_rows.block(False, status, figures, {"metric": name, "periods_used": np.array(_LENGTHS)})


def _period_volume(detector: Detector, recent: Window) -> Array:
    """By [slice, 1, metric]: a recent period's cases as a multiple of the baseline's."""
    cube, timeline = detector.cube, detector.cube.timeline
    cases = cube.each_period.cases
    of_cases = cases[:, list(recent)].mean(1) / cases[:, list(timeline.baseline)].sum(1)
    volume = np.broadcast_to(of_cases[:, None, None], detector.base.n.shape)
    if np.allclose(cases, cube.periods.as_cases.cases):
        return volume
    # Unequal weights cost each figure its own share of the cases: dropping negatives costs TPR none.
    final = timeline.window(timeline.final & timeline.complete & ~timeline.external)[-_RECENT_PERIODS:] or recent
    of_scores, of_outcomes = (detector.levels.of([window], True).n / len(window) for window in (recent, final))
    effective = np.where(NEEDS_OUTCOMES, of_outcomes, of_scores) / detector.base.n
    return np.where((effective > 0) & np.isfinite(effective) & (volume > 0), effective, volume)


def _spans(timeline: Timeline, recent: Window) -> list[Span]:
    latest = recent[-1]
    return [
        Span(
            span=name,
            period=timeline.starts[latest],
            first_period=timeline.calendar.start(timeline.index[latest] - length + 1),
            scores=recent,
            outcomes=recent,
            score_status=Status.ok,
            outcome_status=Status.ok,
        )
        for name, length in SPAN_LENGTHS.items()
    ]


def _status(cube: Cube, metric: Metric, base: Level, volume: Array) -> Array:
    of_baseline = baseline_status(cube, metric.outcomes)
    untestable = (of_baseline == Status.ok) & ~np.isfinite(base.test_scale)
    # A figure that is fitted at the threshold fails for want of cases near it.
    reason = Status.no_overlap if metric.requires == "threshold" else Status.undefined
    return first_of(
        of_baseline,
        where(untestable, reason),
        where(cube.withholds(metric, [cube.timeline.baseline]), Status.withheld),
        where(volume == 0, Status.undefined),
        where(cube.cannot_see(metric), Status.not_observable),
        where(not cube.applies(metric) or cube.settings.lacks(metric), Status.not_applicable),
    )


def _smallest_change(detector: Detector, excess: Excess, volume: Array, sign: int) -> Array:
    """In each figure's own units, by bisection on the test's scale. NaN where no possible change would be found.

    A change is found four times in five if, with its estimate `_POWER_Z` standard errors short, it still passes
    both the critical z and the tolerance.
    """
    base = detector.base
    unchanged = Level(*np.broadcast_arrays(base.value, base.test_scale, base.variance / volume, base.n * volume))
    no_movement = movement_from(base, unchanged)
    periods = 1 / (1 / np.array(_LENGTHS)[:, None] + 1 / detector.periods_in([detector.cube.timeline.baseline]))
    at_rest = Evidence(detector, excess, no_movement, periods).contrasts(shares=False)
    # The siblings' and the excess, which a change in the slice leaves as they are.
    other_variance = at_rest.variance - no_movement.variance

    def in_own_units(shift: Array) -> Array:
        return detector.size(base, -shift)

    def is_found(size: Array) -> Array:
        shift = sign * size
        variance = unchanged.variance * np.where(IS_RATIO, np.exp(-shift), 1)
        moved = Level(expit(base.test_scale + shift), base.test_scale + shift, variance, unchanged.n)
        error = np.sqrt(movement_from(base, moved).variance + other_variance)
        low_estimate = size - _POWER_Z * error
        significant = low_estimate >= at_rest.critical * error
        matters = (low_estimate > 0) & (in_own_units(sign * low_estimate) >= detector.tolerance)
        return significant & matters

    too_small = np.zeros(unchanged.n.shape)
    enough = np.broadcast_to(_room(base, sign), too_small.shape)
    possible = is_found(enough)
    for _ in range(_BISECTIONS):
        middle = (too_small + enough) / 2
        found = is_found(middle)
        too_small = np.where(found, too_small, middle)
        enough = np.where(found, middle, enough)
    return np.where(possible, in_own_units(sign * enough), np.nan)


def _room(base: Level, sign: int) -> Array:
    """How far a figure can move on the test's scale. One that is tested as it is stops at the end of its range."""
    if sign > 0:
        has_ceiling = IS_AS_IS & np.isin(UNITS, ("percent", "fraction"))
        return np.where(has_ceiling, 1 - base.value, _LARGEST_SHIFT)
    has_floor = IS_AS_IS & np.isin(UNITS, ("percent", "fraction", "positive"))
    return np.where(has_floor, base.value, _LARGEST_SHIFT)
