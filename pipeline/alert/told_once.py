"""One event pages once. What another alert of the version already tells of is only `info`, or is part of that one."""

from collections.abc import Sequence

from ..cube.cube import Cube
from ..cube.slices import Slice
from .record import Alert
from .slice_rules import ABSENT_INPUT


def fold_absent_inputs(alerts: Sequence[Alert], cube: Cube) -> list[Alert]:
    """Adds the news of columns that left the source to the alert on what that did, and returns those so told.

    If the rates recover and a column is still absent, that is then the news.
    """
    folded = []
    for alert in alerts:
        is_absence = alert.kind == "data" and alert.topic.startswith(ABSENT_INPUT)
        if is_absence and (other := next((a for a in alerts if _blames_absence(a, alert, cube)), None)):
            other.message += f" {alert.message}"
            folded.append(alert)
    return folded


def _blames_absence(other: Alert, alert: Alert, cube: Cube) -> bool:
    if not (other.suspect_input and other.opened_period == alert.opened_period and other.is_open_throughout(alert)):
        return False
    suspect = cube.inputs.counts[cube.inputs.names.index(other.suspect_input)]
    return bool(suspect.absent[cube.slices.whole, cube.timeline.starts.index(alert.evidence_from)])


def quieten_retold(alerts: Sequence[Alert], cube: Cube) -> None:
    """If the other alert resolves and the miscalibration goes on, it is then the news."""
    for alert in alerts:
        if alert.kind == "miscalibrated" and (other := next((a for a in alerts if _tells(a, alert, cube)), None)):
            alert.severity = "info"
            alert.message += f" See also the `{other.kind}` alert."


def _tells(other: Alert, alert: Alert, cube: Cube) -> bool:
    from_the_start = alert.evidence_from == cube.timeline.baseline_span.first_period
    kinds = ("standing_gap",) if from_the_start else ("fairness", "population")
    if other.kind not in kinds or other.severity == "info" or not other.is_open_throughout(alert):
        return False
    slices = cube.slices
    row, other_row = (slices.index(Slice(one.attribute, one.subgroup, one.segment)) for one in (alert, other))
    # Either side of a standing gap can be the one that is off.
    told = (other_row, slices.reference[other_row]) if from_the_start else (other_row,)
    return row in told or other_row in slices.holding(row) or str(slices[row]) in (other.echoes or "").split("; ")
