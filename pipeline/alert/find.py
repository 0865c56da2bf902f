"""The alerts that the counts support, of every kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from ..cube.cube import Cube
from ..cube.figures import Figures
from ..cube.ledger import PeriodLedger
from ..stats.arrays import allow_nan
from ..tables.blocks import Block
from ..tables.rows import TableRows
from .changes import change_alerts
from .data import SliceChecks, feed_alerts
from .detectable import detectable_table
from .incidents import Replay
from .limits import limit_alerts
from .record import Alert
from .standing import standing_alerts


@dataclass(frozen=True)
class Findings:
    alerts: list[Alert]
    # The versions and periods that there was valid data for.
    judged: set[tuple[str, date]]
    # The `detectable` table, which rests on the same tests.
    detectable: list[Block]


@allow_nan()
def find_alerts(ledger: PeriodLedger, versions: Sequence[tuple[Cube, Figures]]) -> Findings:
    alerts, judged, detectable = list(feed_alerts(ledger)), set(), []
    for cube, figures in versions:
        line, checks = cube.timeline, SliceChecks(cube)
        replay = Replay(cube, checks.trusted)
        rows = TableRows(cube, line.spans, also=line.compared_spans)
        alerts += [*checks.alerts(), *change_alerts(replay), *limit_alerts(rows, figures)]
        if line.baseline:
            alerts += standing_alerts(replay.detector(line.cut(line.baseline)))
            detectable += detectable_table(replay.detector(line.cut(line.window(line.usable))))
        judged |= {(cube.version, line.starts[position]) for position in line.window(line.usable)}
    alerts.sort(key=lambda alert: (alert.opened_period, alert.subject))
    return Findings(alerts, judged, detectable)
