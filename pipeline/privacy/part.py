"""The gate of the whole, or of one segment, where there are segments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from ...schemas.names import ALL
from ..cube.slices import Slice
from ..cube.timeline import Window
from ..stats.arrays import Array
from ..system.caching import cached_property
from .gate import Gate
from .pattern import Pattern

# Each table asks about the same few lists of windows, for every segment.
_ANSWERS_KEPT = 32


class Joint:
    """The gate of all the slices together, which remembers its latest answers."""

    def __init__(self, gate: Gate, strata: Mapping[str, Sequence[str]], bands: Array | None) -> None:
        """With each case-mix column's strata and, if the parts share their bands, the cases in those."""
        self.gate, self.strata, self.bands = gate, strata, bands
        self.withholds_bands = lru_cache(_ANSWERS_KEPT)(self._withholds_bands)
        self.withholds_overrides = lru_cache(_ANSWERS_KEPT)(gate.withholds_overrides)
        self.withholds_care = lru_cache(_ANSWERS_KEPT)(gate.withholds_care)
        self.withholds_untouched = lru_cache(_ANSWERS_KEPT)(gate.withholds_untouched)
        self.protects = lru_cache(_ANSWERS_KEPT)(self._protects)
        self.withholds_strata = lru_cache(_ANSWERS_KEPT)(self._withholds_strata)
        self.gives_sizes_away = lru_cache(_ANSWERS_KEPT)(gate.gives_sizes_away)
        self.only_covering = lru_cache(1)(gate.only_covering)

    def _protects(self, windows: Sequence[Window], outcomes: bool) -> Array:
        return self._alike(self.gate.protects(windows, outcomes))

    def _withholds_strata(self, column: str, strata: Sequence[str], windows: Sequence[Window]) -> Array:
        return self._alike(self.gate.withholds_strata(column, strata, windows))

    def _withholds_bands(self, windows: Sequence[Window]) -> list[Array]:
        assert self.bands is not None
        return [self._alike(withheld) for withheld in self.gate.withholds_bands(self.bands, windows)]

    def _alike(self, withheld: Array) -> Array:
        """Where the segment column is also a group, three slices hold each segment's cases, and go together."""
        slices = self.gate.slices
        (column,) = slices.columns[ALL]
        for row in slices.attributes.get(column, ()):
            if slices.is_within_segment[row]:
                same = [row, slices.parent[row], slices.in_whole[row]]
                withheld[same] = withheld[same].any(0)
        return withheld


@dataclass(frozen=True, eq=False)
class PartGate(Gate):
    """What one part may show depends on the others, since the segments add up to the whole."""

    joint: Joint = field(kw_only=True)
    # Where its slices lie among all of them.
    rows: Array = field(kw_only=True)

    def protects(self, windows: Sequence[Window], outcomes: bool) -> Array:
        return self.joint.protects(tuple(windows), outcomes)[self.rows]

    def only_covering(self) -> list[Slice]:
        return [one for one in self.joint.only_covering() if one.segment == self.slices.segment]

    def withholds_strata(self, column: str, strata: Sequence[str], windows: Sequence[Window]) -> Array:
        # A segment may lack some of the whole's strata.
        every = tuple(self.joint.strata.get(column, strata))
        withheld = self.joint.withholds_strata(column, every, tuple(windows))[self.rows]
        present = [place for place, name in enumerate(strata) if name in every]
        own = np.ones((*withheld.shape[:2], len(strata)), bool)
        own[..., present] = withheld[..., [every.index(strata[place]) for place in present]]
        return own

    def withholds_bands(self, cases: Array, windows: Sequence[Window]) -> tuple[Array, Array]:
        if self.joint.bands is None:
            return super().withholds_bands(cases, windows)
        of_cases, of_outcomes = self.joint.withholds_bands(tuple(windows))
        return of_cases[self.rows], of_outcomes[self.rows]

    def withholds_overrides(self, windows: Sequence[Window]) -> Array:
        return self.joint.withholds_overrides(tuple(windows))[self.rows] | self.withholds(windows, outcomes=False)

    def withholds_care(self, windows: Sequence[Window]) -> Array:
        return self.joint.withholds_care(tuple(windows))[self.rows] | self.withholds(windows, outcomes=False)

    def withholds_untouched(self, windows: Sequence[Window]) -> Array:
        return self.joint.withholds_untouched(tuple(windows))[self.rows] | self.withholds(windows, outcomes=True)

    def gives_sizes_away(self, column: str, windows: Sequence[Window]) -> Array:
        return self.joint.gives_sizes_away(column, tuple(windows))[self.rows]

    # Bands of its own are covered within what the joint gate leaves of its slices.

    @cached_property
    def _of_scores(self) -> Pattern:
        return self.joint.gate._of_scores.of_rows(self.rows)

    @cached_property
    def _of_outcomes(self) -> Pattern:
        return self.joint.gate._of_outcomes.of_rows(self.rows)
