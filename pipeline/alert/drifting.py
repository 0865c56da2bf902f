"""The `data` alert that a baseline was itself drifting, so that it is no one level to compare with."""

from collections.abc import Iterator

import numpy as np

from ...schemas.metrics import METRICS, WATCHED
from ..present.sentences import periods_named
from .about import alert_about
from .monitored import MonitoredVersion
from .record import Alert

# Of all the slices and figures together, so that a steady baseline seldom has this alert.
_LEVEL = 0.05


def drifting_baseline(version: MonitoredVersion) -> Iterator[Alert]:
    cube, timeline = version.cube, version.cube.timeline
    if not timeline.baseline_settled:
        return
    detector = version.replay.detector_for(timeline.baseline)
    half = len(timeline.baseline) // 2
    p_value = np.where(detector.seasons.drifts, detector.seasons.drift.p_value, 1)
    if p_value.min() >= _LEVEL / len(cube.slices):
        return
    halves = [timeline.baseline[:half], timeline.baseline[half:]]
    # By [slice, metric].
    early, late = detector.levels.of(halves, outcomes=True).value.swapaxes(0, 1)
    is_rate = np.array([bool(METRICS[name].numerator) for name in WATCHED])
    change = (late - early) * np.sign(detector.seasons.drift.coefficients[..., 0])
    p_value[~(is_rate & (change >= detector.tolerance[:, 0]))] = 1
    row, place = np.unravel_index(p_value.argmin(), p_value.shape)
    if p_value[row, place] >= _LEVEL / len(cube.slices) / is_rate.sum():
        return

    metric, one = METRICS[WATCHED[place]], cube.slices[row]
    figures = "moved steadily"
    if not cube.withholds(metric, halves)[row].any():
        ends = (
            f"{metric.show(value[row, place])} in {periods_named(timeline, part)}"
            for value, part in zip((early, late), halves, strict=True)
        )
        figures = f"was {' and '.join(ends)}"
    span = timeline.baseline_span
    yield alert_about(
        cube,
        int(row),
        "data",
        "drifting_baseline",
        severity="info",
        message=f"The baseline is itself drifting: for {one}, {metric.label_for(cube.flag_is)} {figures}. "
        "A later alert may be that drift going on, or a season that the baseline is too short to show.",
        opened_period=timeline.judged_in(span.period, outcomes=True),
        evidence_from=span.first_period,
        evidence_to=span.period,
    )
