"""What the alerts of several kinds have in common: the slice that they are about, and their echoes."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..cube.cube import Cube
from .incidents import Incident
from .record import Alert

# Enough to show a pattern, and still one line.
_MOST_ECHOES = 12


def alert_about(cube: Cube, row: int, kind: str, topic: str, **told: Any) -> Alert:
    return Alert(model=cube.settings.name, version=cube.version, kind=kind, topic=topic, **cube.slices[row].key, **told)


def incident_alert(cube: Cube, kind: str, incident: Incident, earlier: Iterable[Incident], **told: Any) -> Alert:
    return alert_about(
        cube,
        incident.row,
        kind,
        "change",
        **told,
        echoes=echoes_listed([str(cube.slices[row]) for row in sorted(incident.echoes)]),
        # Scores and late outcomes can show two changes in one slice at once.
        nth=sum((one.row, one.opened) == (incident.row, incident.opened) for one in earlier),
        opened_period=incident.opened,
        resolved_period=incident.resolved,
        evidence_from=cube.timeline.starts[incident.first],
        evidence_to=cube.timeline.starts[incident.last],
    )


def echoes_listed(names: Sequence[str]) -> str | None:
    if len(names) > _MOST_ECHOES:
        names = [*names[:_MOST_ECHOES], f"and {len(names) - _MOST_ECHOES} more"]
    return "; ".join(names) or None
