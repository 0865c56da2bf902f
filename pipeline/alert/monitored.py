"""What every kind of alert is handed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...schemas.names import MAIN
from ..cube.cube import Cube
from ..cube.figures import Figures
from ..cube.ledger import PeriodLedger
from ..system.caching import cached_property
from .coverage import OutcomeCoverage
from .early import with_early_changes
from .early_changes import early_changes
from .limit_check import LimitCheck
from .limit_figures import bounded_by
from .replay import Replay
from .suspects import Case, cases_of


@dataclass(frozen=True, eq=False)
class MonitoredVersion:
    """One version's counts and figures. What several kinds need is made once, when the first asks for it."""

    cube: Cube
    figures: Figures
    # With segments, the cube is the joint one, on which all tests are made. These are the whole and each segment,
    # which have the figures that the tables publish and so the ones that messages give.
    parts: Sequence["MonitoredVersion"] = ()

    @classmethod
    def of(cls, parts: Sequence[tuple[Cube, Figures]]) -> Self:
        """From the whole, and then any segments."""
        whole, figures = parts[0]
        return cls(whole.joint, figures, [cls(*part) for part in parts]) if whole.joint else cls(whole, figures)

    @property
    def published(self) -> Sequence["MonitoredVersion"]:
        return self.parts or [self]

    @property
    def whole(self) -> Cube:
        return self.published[0].cube

    def as_published(self, row: int) -> tuple[Replay, int]:
        """The part that a slice is in, and its row there."""
        one = self.cube.slices[row]
        replay = self._replays[one.segment]
        return replay, replay.cube.slices.index(one)

    @cached_property
    def _replays(self) -> dict[str, Replay]:
        replays = [Replay(part.cube, self.coverage.trusted) for part in self.parts] or [self.replay]
        return {replay.cube.slices.segment: replay for replay in replays}

    @cached_property
    def coverage(self) -> OutcomeCoverage:
        return OutcomeCoverage(self.cube)

    @cached_property
    def limits(self) -> list[list[LimitCheck]]:
        """For each limit, a check of each figure that it bounds. A version may lack the tier that it is for."""
        return [
            [LimitCheck(limit, bounded) for bounded in bounded_by(limit, self.cube, self.figures)]
            for limit in self.cube.settings.limit
            if limit.tier in (MAIN, *self.cube.tiers)
        ]

    @cached_property
    def replay(self) -> Replay:
        return Replay(self.cube, self.coverage.trusted)

    @cached_property
    def care_replay(self) -> Replay | None:
        if not (care := self.cube.care):
            return None
        cube = replace(self.cube, view="care", timeline=care.own_timeline)
        return Replay(cube, trusted=np.zeros(len(cube.timeline.starts), bool))

    @cached_property
    def cases(self) -> list[Case]:
        reads = [read.joint or read for read in self.whole.early.values()]
        return with_early_changes(cases_of(self.cube, self.replay.incidents), early_changes(self.replay, reads))


@dataclass(frozen=True)
class Monitored:
    ledger: PeriodLedger
    versions: Sequence[MonitoredVersion]
