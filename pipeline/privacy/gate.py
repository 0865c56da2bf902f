"""The one gate that every published figure passes through."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ...schemas.settings import Privacy
from ..cube.slices import Slices
from ..cube.timeline import Timeline, Window
from ..stats.arrays import UNKNOWN, Array
from .strict import is_small, strictly_hidden


@dataclass(frozen=True, eq=False)
class Gate:
    """It reads numbers of cases, never weights: what matters is how many people a figure is about."""

    privacy: Privacy
    slices: Slices
    timeline: Timeline
    # By [slice, period, class, flag].
    cases: Array

    def withholds(self, windows: Sequence[Window], outcomes: bool) -> Array:
        """By [slice, window]: whether figures of outcomes, or else those of the scores alone, are withheld."""
        weights = self.timeline.weights(windows)
        classes = weights @ self.cases.sum(-1)
        hidden = self._is_small(classes.sum(-1))
        if self.privacy.strict:
            # A span says nothing beyond its periods, so it is safe exactly when they all are.
            hidden |= self._strictly_hidden @ weights.T > 0
        if outcomes:
            hidden |= self._is_small(classes[..., :UNKNOWN]).any(-1)
        return hidden

    def withholds_strata(self, cases: Array) -> Array:
        """Whether a stratum's share is withheld, from its cases by [slice, window, stratum].

        The strict level gives none: shares of overlapping spans and slices can be subtracted in too many ways.
        """
        return self._is_small(cases) | self.privacy.strict

    def withholds_unscored(self, unscored: Array) -> Array:
        """Whether the share of rows with no score is withheld, from their number by [slice, period]."""
        few = self._is_small(unscored)
        alone = few & (self.cases.sum((2, 3)) == 0)
        return alone | (few.any(0) & self.privacy.strict)

    @property
    def withholds_curves(self) -> bool:
        """Counts at neighbouring thresholds differ by a few people."""
        return self.privacy.strict

    def _is_small(self, cases: Array) -> Array:
        return is_small(cases, self.privacy.small_count)

    @cached_property
    def _strictly_hidden(self) -> Array:
        return strictly_hidden(self.cases, self.slices, self.timeline.final, self.privacy.small_count)
