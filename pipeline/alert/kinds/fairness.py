"""`fairness` alerts: a subgroup moved apart from its siblings."""

from collections.abc import Iterator

from ..changes import change_alerts
from ..monitored import Monitored
from ..record import Alert


def find(monitored: Monitored) -> Iterator[Alert]:
    for version in monitored.versions:
        for incident in version.replay.incidents:
            if not version.cube.slices.is_total[incident.row]:
                yield from change_alerts("fairness", version.replay, incident)
