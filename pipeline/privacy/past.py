"""The gate of a cube that leaves out the later periods.

Left alone it would join a rare subgroup's periods into other blocks than the published tables do, and the two sets
of figures would give away their difference. So it asks the gate of the whole history.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace

import numpy as np

from ..cube.cube import Cube
from ..cube.timeline import Window
from ..stats.arrays import Array
from ..system.caching import cached_property
from .gate import Gate


def behind_gate_of(past: Cube, today: Cube) -> Cube:
    """With its tiers, segments and early reads, each behind the gate of its counterpart."""
    own = {field.name: getattr(past.gate, field.name) for field in fields(Gate) if field.init}
    names = {column: strata.names for column, strata in today.strata.items()}
    return replace(
        past,
        gate=PastGate(**own, today=today.gate, todays_strata=names),
        tiers={name: behind_gate_of(cube, today.tiers[name]) for name, cube in past.tiers.items()},
        segments={name: behind_gate_of(cube, today.segments[name]) for name, cube in past.segments.items()},
        joint=past.joint and today.joint and behind_gate_of(past.joint, today.joint),
        early={days: behind_gate_of(cube, today.early[days]) for days, cube in past.early.items()},
    )


@dataclass(frozen=True, eq=False)
class PastGate(Gate):
    today: Gate = field(kw_only=True)
    # Each case-mix column's strata in the whole history.
    todays_strata: dict[str, list[str]] = field(kw_only=True)

    @cached_property
    def _rows(self) -> list[int]:
        row_of = {one: row for row, one in enumerate(self.today.slices)}
        return [row_of[one] for one in self.slices]

    def _todays(self, windows: Sequence[Window]) -> list[Window]:
        """A period that today's timeline lacks has no cases."""
        position_of = {start: position for position, start in enumerate(self.today.timeline.starts)}
        periods = ([self.timeline.starts[position] for position in window] for window in windows)
        return [tuple(position_of[start] for start in starts if start in position_of) for starts in periods]

    def protects(self, windows: Sequence[Window], outcomes: bool) -> Array:
        return self.today.protects(self._todays(windows), outcomes)[self._rows]

    def withholds_strata(self, column: str, strata: Sequence[str], windows: Sequence[Window]) -> Array:
        every = list(dict.fromkeys(self.todays_strata.get(column, strata)))
        withheld = self.today.withholds_strata(column, every, self._todays(windows))[self._rows]
        # One more place, for a stratum that today's gate does not know.
        withheld = np.pad(withheld, ((0, 0), (0, 0), (0, 1)), constant_values=True)
        return withheld[..., [every.index(name) if name in every else -1 for name in strata]]

    def withholds_overrides(self, windows: Sequence[Window]) -> Array:
        return self.today.withholds_overrides(self._todays(windows))[self._rows]

    def withholds_care(self, windows: Sequence[Window]) -> Array:
        return self.today.withholds_care(self._todays(windows))[self._rows]

    def withholds_untouched(self, windows: Sequence[Window]) -> Array:
        return self.today.withholds_untouched(self._todays(windows))[self._rows]

    def gives_sizes_away(self, column: str, windows: Sequence[Window]) -> Array:
        return self.today.gives_sizes_away(column, self._todays(windows))[self._rows]
