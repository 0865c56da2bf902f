"""The smallest change in each slice that the alerts would find four times in five."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, ndtri

from ...schemas.metrics import METRICS, WATCHED
from ...schemas.names import SPAN_LENGTHS, Status
from ..cube.timeline import Span
from ..stats.arrays import Array
from ..tables.blocks import Block
from ..tables.drift import baseline_status
from ..tables.rows import TableRows, first_of, where
from .detect import Detector, Evidence
from .watch import IN_LOG_ODDS, IS_RATE, Level, change_from, rate_change

_POWER = ndtri(0.8)
_RECENT = 3


def detectable_table(detector: Detector) -> Iterator[Block]:
    """For a change that lasts 1, 3 or 12 periods, while the slice's siblings hold."""
    cube, line = detector.cube, detector.cube.timeline
    recent = line.window(line.complete & ~line.external)[-_RECENT:]
    if not (recent and line.baseline):
        return
    latest, lengths = recent[-1], list(SPAN_LENGTHS.values())
    spans = [
        Span(
            name,
            line.starts[latest],
            line.calendar.start(line.index[latest] - length + 1),
            recent,
            recent,
            Status.ok,
            Status.ok,
        )
        for name, length in SPAN_LENGTHS.items()
    ]
    cases = cube.periods.cases
    volume = (cases[:, list(recent)].mean(1) / cases[:, list(line.baseline)].sum(1))[:, None, None] * np.array(lengths)[
        :, None
    ]
    rise, fall = (_smallest(detector, volume, lengths, sign) for sign in (1, -1))
    if cube.scoring.sign < 0:
        score = WATCHED.index("mean_score")
        rise[..., score], fall[..., score] = fall[..., score], rise[..., score].copy()
    layout = TableRows(cube, spans)
    for m, name in enumerate(WATCHED):
        metric, base = METRICS[name], detector.base[..., m]
        known = baseline_status(cube, metric.outcomes)
        unusable = Status.no_overlap if name == "risk_at_threshold" else Status.undefined
        status = first_of(
            known,
            where((known == Status.ok) & ~np.isfinite(base.test_scale), unusable),
            where((volume[..., 0] == 0), Status.undefined),
            where(cube.cannot_see(metric), Status.not_observable),
            where(name == "risk_at_threshold" and not cube.scoring.schedule, Status.not_applicable),
        )
        figures = {"baseline": base.value, "smallest_rise": rise[..., m], "smallest_fall": fall[..., m]}
        yield layout.block(False, status, figures, {"metric": name, "periods_used": np.array(lengths)})


def _smallest(detector: Detector, volume: Array, lengths: list[int], sign: int) -> Array:
    base = detector.base
    now = Level(*np.broadcast_arrays(base.value, base.test_scale, base.variance / volume, base.n * volume))
    change = change_from(base, now)
    still = Evidence(detector, change, lengths, []).tests(shares=False)
    others = still.variance - change.variance

    def moved(shift: Array) -> Array:
        return np.abs(
            np.where(IN_LOG_ODDS, expit(base.test_scale + shift) - expit(base.test_scale), shift * detector.unit)
        )

    def found(size: Array) -> Array:
        shift = sign * size
        of_rate = rate_change(base.value, base.n, expit(base.test_scale + shift), now.n)[1]
        error = np.sqrt(np.where(IS_RATE, of_rate, change.variance) + others)
        beyond_tolerance = (size > _POWER * error) & (moved(shift - sign * _POWER * error) >= detector.tolerance)
        return (size >= (still.critical + _POWER) * error) & beyond_tolerance

    is_auc = np.array(WATCHED) == "auc"
    low = np.zeros(now.n.shape)
    high = low + np.where(is_auc, 1 - base.value if sign > 0 else base.value, 6)
    possible = found(high)
    for _ in range(16):
        middle = (low + high) / 2
        enough = found(middle)
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return np.where(possible, moved(sign * high), np.nan)
