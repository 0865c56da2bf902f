"""What every kind of alert is handed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ..cube.cube import Cube
from ..cube.figures import Figures
from ..cube.ledger import PeriodLedger
from .coverage import OutcomeCoverage
from .replay import Replay


@dataclass(frozen=True, eq=False)
class MonitoredVersion:
    """One version's counts and figures. What several kinds need is made once, when the first asks for it."""

    cube: Cube
    figures: Figures

    @cached_property
    def coverage(self) -> OutcomeCoverage:
        return OutcomeCoverage(self.cube)

    @cached_property
    def replay(self) -> Replay:
        return Replay(self.cube, self.coverage.trusted)


@dataclass(frozen=True)
class Monitored:
    ledger: PeriodLedger
    versions: Sequence[MonitoredVersion]
