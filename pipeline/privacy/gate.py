"""The one gate that every published figure passes through."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from threading import Lock

import numpy as np

from ...schemas.names import ALL, SPAN_LENGTHS
from ...schemas.settings import Privacy
from ..cube.dense import pool
from ..cube.slices import Slice, Slices
from ..cube.timeline import Timeline, Window
from ..stats.arrays import POSITIVE, UNKNOWN, Array
from ..system.caching import cached_property
from .divisions import slice_pattern
from .pattern import Boundaries, Pattern, is_small
from .strict import strictly_hidden
from .within import Rule, bands_rule, strata_rule


@dataclass(frozen=True, eq=False)
class Gate:
    """It reads numbers of cases, never weights: what matters is how many people a figure is about.

    Its answers fit together for any windows, so a sentence may ask about periods that are no span of the tables.
    """

    privacy: Privacy
    slices: Slices
    timeline: Timeline
    # By [slice, period, class, flag].
    cases: Array
    # For each case-mix column, by [slice, period, stratum].
    strata: Mapping[str, Array]
    # Each pair of slices that share any case, by [one or other, pair].
    overlaps: Array
    # Beside a decision, by [slice, period, the threshold's verdict, flag].
    overrides: Array | None = None
    # For the figures of tiers, by [slice, period, class, stretch of the score between two thresholds].
    between_thresholds: Array | None = None
    # Where there is care, by [slice, period, treated, flag], and by [slice, period, class, what touched the case].
    care: Array | None = None
    touched: Array | None = None
    _strata_rules: dict[str, Rule] = field(default_factory=dict, init=False)
    # Runs of slices ask at once, on threads, and a rule is slow to find.
    _finding: Lock = field(default_factory=Lock, init=False)

    def withholds(self, windows: Sequence[Window], outcomes: bool) -> Array:
        """By [slice, window]: whether figures of outcomes, or else those of the scores alone, are withheld."""
        withheld = self.protects(windows, outcomes)
        if outcomes:
            withheld |= self._is_small(self._classes(windows)).any(-1)
        return withheld

    def protects(self, windows: Sequence[Window], outcomes: bool) -> Array:
        """Those of them that must not follow from other figures either: all but those with few of one class."""
        weights, count = self.timeline.weights(windows), len(self.slices)
        protected = self._of_scores.withholds(weights)[:count]
        if outcomes:
            protected |= self._of_outcomes.withholds(weights)[:count]
        if self.privacy.strict:
            # A span says nothing beyond its periods, so it is safe exactly when they all are.
            protected |= self._strictly_hidden @ weights.T > 0
        return protected

    def only_covering(self) -> list[Slice]:
        """The plain subgroups that are never few, and yet are withheld in some period to cover for others."""
        cases = self._of_scores.cases[: len(self.slices)]
        withheld = self._of_scores.withholds(np.eye(cases.shape[1]))[: len(self.slices)]
        covering = withheld.max(1) & ~self._is_small(cases).max(1)
        rows = [row for family in self.slices.families if family.is_plain for row in family.rows]
        return [self.slices[row] for row in rows if covering[row]]

    def is_a_handful(self, windows: Sequence[Window], outcomes: bool) -> Array:
        """By [slice, window]: so few cases that even an alert with no figure would tell what happened to them."""
        classes = self.timeline.weights(windows) @ self.cases.sum(-1)
        return self._is_small(classes.sum(-1)) | (self._is_small(classes[..., :UNKNOWN].sum(-1)) & outcomes)

    def shows_loss(self, windows: Sequence[Window]) -> Array:
        """By [slice, window]: so many have no outcome that to say they were not followed is not about a few."""
        unknown = self.cases[:, :, UNKNOWN].sum(-1) @ self.timeline.weights(windows).T
        return (unknown > self.privacy.small_count) & ~self.withholds(windows, outcomes=False)

    def rarer_class(self, windows: Sequence[Window]) -> Array:
        """By [slice, window]: the number of positives or of negatives, whichever is less."""
        return self._classes(windows).min(-1)

    def _classes(self, windows: Sequence[Window]) -> Array:
        """The negatives and the positives, by [slice, window, class]."""
        return self.timeline.weights(windows) @ self.cases[:, :, :UNKNOWN].sum(-1)

    def withholds_strata(self, column: str, strata: Sequence[str], windows: Sequence[Window]) -> Array:
        """By [slice, window, stratum]: whether a stratum's share of a slice is withheld."""
        of_slices = self.withholds(windows, outcomes=False)
        # The strict level gives none: they are counts within a slice, like those that it protects.
        withheld = np.repeat(of_slices[..., None] | self.privacy.strict, len(strata), axis=-1)
        if column in self.strata:
            withheld |= self._strata_rule(column)(self.timeline.weights(windows))
        # Where the column is also a group or the segment, a stratum's share would give a slice's size.
        slices = self.slices
        segment_of = np.array([one.segment for one in slices])
        for row in slices.attributes.get(column, ()):
            if (one := slices[row]).subgroup in strata:
                withheld[segment_of == one.segment, :, strata.index(one.subgroup)] |= of_slices[row]
        if slices.columns[ALL] == (column,):
            for row, parts in slices.by_segment.items():
                for part in parts:
                    if slices[part].segment in strata:
                        withheld[row, :, strata.index(slices[part].segment)] |= of_slices[part]
        return withheld

    def _strata_rule(self, column: str) -> Rule:
        with self._finding:
            if column not in self._strata_rules:
                cases = self.strata[column] * self.timeline.usable[:, None]
                self._strata_rules[column] = strata_rule(self._of_scores, cases, self.slices, self.overlaps)
            return self._strata_rules[column]

    def withholds_leads(self, windows: Sequence[Window]) -> Array:
        """By [slice, window]. A lead time is about the flagged positives alone."""
        warned = self.cases[:, :, POSITIVE, 1] @ self.timeline.weights(windows).T
        return self.withholds(windows, outcomes=True) | self._is_small(warned)

    def withholds_overrides(self, windows: Sequence[Window]) -> Array:
        """By [slice, window]. The sides of the threshold are treated as the classes are for figures of outcomes."""
        assert self.overrides is not None
        published = np.ones(len(self.timeline.starts), bool)
        few = self._has_few(self.overrides.sum(-1), self.overrides, published, windows)
        return self.withholds(windows, outcomes=False) | few

    def withholds_care(self, windows: Sequence[Window]) -> Array:
        """By [slice, window]. The treated and the untreated among the flagged are protected as the classes are."""
        assert self.care is not None
        published = np.ones(len(self.timeline.starts), bool)
        few = self._has_few(self.care[:, :, :UNKNOWN, 1], self.care, published, windows)
        return self.withholds(windows, outcomes=False) | few

    def withholds_untouched(self, windows: Sequence[Window]) -> Array:
        """By [slice, window], for the outcomes of the cases that were neither flagged nor treated."""
        assert self.touched is not None
        few = self._has_few(self.touched[:, :, :UNKNOWN, 0], self.touched, self.timeline.final, windows)
        return self.withholds(windows, outcomes=True) | few

    def _has_few(self, classes: Array, cells: Array, published: Array, windows: Sequence[Window]) -> Array:
        """By [slice, window]: whether a class is small or, at the strict level, any of the cells is hidden."""
        weights = self.timeline.weights(windows)
        few = self._is_small(weights @ classes).max(-1)
        if self.privacy.strict:
            few |= strictly_hidden(cells, self.slices, published, self.privacy.small_count) @ weights.T > 0
        return few

    def withholds_bands(self, cases: Array, windows: Sequence[Window]) -> tuple[Array, Array]:
        """From cases by [slice, period, band, class]: by [slice, window, band], for the cases and their outcomes."""
        weights = self.timeline.weights(windows)

        def withheld(of_slices: Pattern, by_band: Array) -> Array:
            usable = by_band * self.timeline.usable[:, None]
            return bands_rule(of_slices, usable, self.slices, self.overlaps)(weights)

        if self.withholds_curves:
            everything = np.ones((len(cases), len(windows), cases.shape[2]), bool)
            return everything, everything
        of_cases = self.withholds(windows, outcomes=False)[..., None] | withheld(self._of_scores, cases.sum(-1))
        of_outcomes = of_cases | self.withholds(windows, outcomes=True)[..., None]
        if (unknown := cases[..., UNKNOWN] * self.timeline.final[:, None]).any():
            of_outcomes |= withheld(self._of_outcomes, cases.sum(-1) - unknown)
        return of_cases, of_outcomes | self._is_small(pool(weights, cases[..., :UNKNOWN])).any(-1)

    def withholds_input(self, column: str, cases: Array, windows: Sequence[Window], outcomes: bool) -> Array:
        """By [slice, window], from the cases with a value, with none and with an unknown one, by [slice, window, 3]."""
        few = self._is_small(cases)
        withheld = self.withholds(windows, outcomes) | (few.any(-1) if self.privacy.strict else few[..., 0])
        return withheld | self.gives_sizes_away(column, windows)

    def gives_sizes_away(self, column: str, windows: Sequence[Window]) -> Array:
        """By [slice, window]: the column also makes slices or strata, and its shares would give withheld sizes."""
        divided = [family.rows for family in self.slices.families if family.columns == (column,)]
        crossed = [family for family in self.slices.families if column in family.columns and not family.is_plain]
        of_slices = self.protects(windows, outcomes=False)
        withheld = np.zeros(of_slices.shape, bool)
        for rows in divided:
            withheld[self.slices.parent[rows[0]]] |= of_slices[rows].any(0)
        for family in crossed:
            beside = (self.slices.parent == family.parent) & ~self.slices.is_total
            withheld[beside] |= of_slices[family.rows].any(0)
        if self.slices.columns[ALL] == (column,):
            for row, parts in self.slices.by_segment.items():
                withheld[row] |= of_slices[parts].any(0)
        if column in self.strata:
            strata = [str(number) for number in range(self.strata[column].shape[-1])]
            withheld |= self.withholds_strata(column, strata, windows).any(-1)
        return withheld

    @property
    def fewest_shown(self) -> int:
        return self.privacy.small_count + 1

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

    def _pattern(self, cases: Array) -> Pattern:
        limit = self.privacy.small_count
        return slice_pattern(cases * self.timeline.usable, self.slices, self.overlaps, self._boundaries, limit)

    @cached_property
    def _of_scores(self) -> Pattern:
        """It depends on how many cases there are, and not on what happened to them."""
        return self._pattern(self.cases.sum((2, 3)))

    @cached_property
    def _of_outcomes(self) -> Pattern:
        """Figures of outcomes are about the cases that have one, which may be few in a slice that is not small."""
        classes = self.cases.sum(-1)
        unknown = classes[..., UNKNOWN] * self.timeline.final
        return self._pattern(classes.sum(-1) - unknown) if unknown.any() else self._of_scores

    @cached_property
    def _strictly_hidden(self) -> Array:
        divided = [cases for cases in (self.cases, self.between_thresholds) if cases is not None]
        final, limit = self.timeline.final, self.privacy.small_count
        return np.any([strictly_hidden(cases, self.slices, final, limit) for cases in divided], axis=0)

    @cached_property
    def _boundaries(self) -> Boundaries:
        """So that a rare subgroup is seen in the baseline and the latest spans, and then in whole ones before them."""
        timeline = self.timeline

        def after(periods: Array) -> int:
            return int(np.flatnonzero(periods).max(initial=-1)) + 1

        complete, final = after(timeline.complete), after(timeline.final & timeline.usable)
        # A few stray dates, or the first cases of a period that has just begun, must not cost the periods beside them.
        fixed = [int(timeline.in_baseline.argmax()), after(timeline.external), complete]
        latest = [final, after(timeline.complete & timeline.usable)]
        lengths = sorted(SPAN_LENGTHS.values(), reverse=True)
        wanted = [after(timeline.in_baseline), *latest]
        wanted += [end - length for end in latest for length in lengths if length < end]
        wanted += [boundary for length in lengths for end in latest for boundary in range(end, 0, -length)]
        wanted += range(len(timeline.starts))
        return Boundaries(fixed, list(dict.fromkeys(wanted)))
