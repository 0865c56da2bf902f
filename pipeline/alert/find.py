"""The alerts that the counts support, of every kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from importlib import import_module
from itertools import groupby

from ...schemas.names import KINDS
from ..cube.cube import Cube
from ..cube.figures import Figures
from ..cube.ledger import PeriodLedger
from ..present.column_names import ColumnNames
from ..stats.arrays import allow_nan
from ..tables.blocks import Block
from . import kinds
from .detectable import detectable_table
from .monitored import Monitored, MonitoredVersion
from .record import Alert
from .retirement import Retirement, retirement
from .told_once import fold_absent_inputs, quieten_retold


@dataclass(frozen=True)
class Findings:
    alerts: list[Alert]
    # The versions and periods that there was valid data for.
    judged: set[tuple[str, date]]
    # The `detectable` table, which rests on the same tests.
    detectable: list[Block]
    # By version.
    retired: dict[str, Retirement]


@allow_nan()
def find_alerts(ledger: PeriodLedger, parts: Sequence[tuple[Cube, Figures]]) -> Findings:
    """From each version's whole, followed by any segments."""
    by_version = groupby(parts, lambda part: part[0].version)
    monitored = Monitored(ledger, [MonitoredVersion.of(list(own)) for _, own in by_version])

    alerts: list[Alert] = []
    for kind in KINDS:
        alerts += import_module(f"{kinds.__name__}.{kind}").find(monitored)
    alerts.sort(key=lambda alert: (alert.opened_period, alert.subject))

    retired: dict[str, Retirement] = {}
    for cube in (version.cube for version in monitored.versions):
        own = [alert for alert in alerts if alert.version == cube.version]
        for folded in fold_absent_inputs(own, cube):
            alerts.remove(folded)
        quieten_retold(own, cube)
        if ended := retirement(cube):
            retired[cube.version] = ended
            for alert in own:
                ended.close(alert)

    names = ColumnNames(ledger.settings)
    for alert in alerts:
        alert.message = names.in_text(alert.message)
        alert.echoes = alert.echoes and names.in_text(alert.echoes)

    judged: set[tuple[str, date]] = set()
    detectable: list[Block] = []
    for version in monitored.versions:
        timeline = version.cube.timeline
        usable = timeline.window(timeline.usable)
        judged |= {(version.cube.version, timeline.starts[position]) for position in usable}
        for replay in (version.replay, version.care_replay):
            if replay and replay.timeline.baseline:
                detectable += detectable_table(replay.detector_for(usable), replay.latest_excess)
    return Findings(alerts, judged, detectable, retired)
