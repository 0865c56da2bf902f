"""`care` alerts: flags lead to care unequally in the baseline, or more or less often than they did.

Care has a replay of its own, so that its alerts neither hide the model's nor are taken for them.
"""

from collections.abc import Iterator

from ....schemas.metrics import METRICS, TREATED_RATE, WATCHED
from ....schemas.names import CARE
from ...present.care import gap_in_care, moved_care
from ...present.sentences import periods_named
from ..about import incident_alert
from ..incidents import Incident
from ..looks import OutcomeSpans
from ..monitored import Monitored
from ..record import Alert
from ..replay import Replay
from .standing_gap import Gaps, gap_alerts

_TREATED = WATCHED.index(TREATED_RATE)
# A message tells of at most so many of the latest periods.
_MOST_TOLD = 12


def find(monitored: Monitored) -> Iterator[Alert]:
    for version in monitored.versions:
        replay = version.care_replay
        if replay and replay.timeline.baseline and replay.timeline.baseline_ended:
            if replay.cube.slices.has_reference.any():
                yield from _standing(replay, replay.timeline is version.cube.timeline)
            yield from (_change(replay, incident) for incident in replay.incidents)


def _standing(replay: Replay, in_baseline: bool) -> Iterator[Alert]:
    cube, timeline = replay.cube, replay.timeline
    gaps = Gaps(replay.detector_for(timeline.baseline))
    spans = OutcomeSpans.of(timeline, timeline.complete, outcomes=False)
    when = "the baseline" if in_baseline else periods_named(timeline, timeline.baseline)
    withheld = cube.withholds(METRICS[TREATED_RATE], [timeline.baseline])
    for row, echoing in gaps.causes(_TREATED, gaps.matters[:, _TREATED]).items():
        pair = [row, cube.slices.reference[row]]
        message = gap_in_care(cube, row, when, gaps.values[pair, _TREATED], bool(withheld[pair].any()))
        has_cases = cube.periods.cases[pair].min(0) > 0
        looks = spans.looks(gaps.sides(row, _TREATED, spans), has_cases)
        echoes = "; ".join(str(cube.slices[other]) for other in echoing) or None
        yield from gap_alerts(cube, row, CARE, spans, looks, message, cause=CARE, echoes=echoes)


def _change(replay: Replay, incident: Incident) -> Alert:
    cube, timeline = replay.cube, replay.timeline
    window = incident.periods(timeline)[-_MOST_TOLD:]
    message = moved_care(cube, incident.row, incident.against or timeline.baseline, window)
    earlier = replay.incidents[: replay.incidents.index(incident)]
    return incident_alert(cube, CARE, incident, earlier, cause=CARE, message=message)
