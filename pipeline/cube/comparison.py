"""Some slices in some windows, set against their baseline or against other periods."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...schemas.metrics import METRICS, RATES
from ..stats import rates
from ..stats.arrays import UNKNOWN, Array, share
from ..stats.attribution import CLASS_FACTORS, ClassLens, Parts, RiskLens, auc_parts, kitagawa
from ..stats.causes import Finding, beside_care, find_cause, has_moved
from ..stats.components import distribution_change
from ..stats.estimates import Estimates
from ..stats.intervals import Figure
from ..stats.moves import Moves, moves_of
from ..stats.sample import CELLS, Confusion, Sample, total
from ..system.caching import cached_property
from .cube import Cube
from .measures import Measures
from .slices import Family
from .timeline import Window

# The class lens's factors that can move a rate at all.
_MOVED_BY = {"prevalence": ("prevalence",), "tpr": ("positives",), "fpr": ("negatives",)}


@dataclass(frozen=True)
class Stratified:
    """Confusion counts by [slice, window, stratum], before and now."""

    column: str
    names: list[str]
    # The slices on the first axis. A group column stratifies a total only.
    rows: Array
    base: Confusion
    now: Confusion
    # By window: whether it and the base were both counted by this column.
    counted: Array


@dataclass(frozen=True)
class Split:
    """One metric's change through one lens. The parts are by [slice, window], and sum to the change."""

    metric: str
    lens: str
    parts: Parts
    strata: Stratified | None = None


class Comparison:
    """Every figure is by [slice, window]. The base is the periods `against`, or the baseline if there are none."""

    def __init__(self, cube: Cube, windows: Sequence[Window], rows: Array, against: Window = ()) -> None:
        self.cube = cube
        self.windows = windows
        self.rows = rows
        self.against = against or cube.timeline.baseline
        self.base, self.now = cube.compare(windows, rows, self.against)

    @cached_property
    def finding(self) -> Finding:
        found = find_cause(self.base, self.now, self.cube.axis.coarse.z)
        if not (care := self.cube.care):
            return found
        scores_moved = has_moved(distribution_change(self.base.scores, self.now.scores))
        reached = care.change_among("unflagged", self.against, self.windows, self.rows) != 0
        verdict = beside_care(found.verdict, self.untouched.finding.verdict, scores_moved, self.care_changed, reached)
        was_given = care.was_given([(*self.against, *window) for window in self.windows], self.rows)
        return replace(found, verdict=np.where(was_given, verdict, found.verdict))

    @cached_property
    def care_changed(self) -> Array:
        care = self.cube.care
        return care.changed(self.against, self.windows, self.rows) if care else np.array(False)

    @cached_property
    def untouched(self) -> "Comparison":
        return Comparison(self.cube.untouched, self.windows, self.rows, self.against)

    @cached_property
    def moves(self) -> Moves:
        """The scores are those of all cases, as in the test of the scores alone, and not only those with an outcome."""
        factors = self.finding.factors
        if self.base.classes[..., UNKNOWN].any() or self.now.classes[..., UNKNOWN].any():
            factors = factors | {"scores": distribution_change(self.base.scores, self.now.scores)}
        return moves_of(factors, self.cube.scoring.sign)

    @cached_property
    def risk_lens(self) -> RiskLens:
        return RiskLens(self.base, self.now, self.cube.axis.quantile_starts)

    def withholds(self, outcomes: bool) -> Array:
        """Whether figures of outcomes, or else those of the scores alone, are withheld there or in the base."""
        withheld = self.cube.gate.withholds([self.against, *self.windows], outcomes)[self.rows]
        return withheld[:, 1:] | withheld[:, :1]

    @cached_property
    def estimates(self) -> Estimates:
        return Estimates(self.base, self.now, self.cube.axis)

    def auc(self) -> tuple[Array, Array]:
        """The base's, and the windows'."""
        base_first = [self.against, *self.windows]
        auc = Measures(self.cube, base_first, self.rows).fine.ranking.auc
        return auc[:, :1], auc[:, 1:]

    @cached_property
    def strata(self) -> list[Stratified]:
        """By each `case_mix` column and, for each total among the slices, by each other group column."""
        cube = self.cube
        found = [self._by_case_mix(column) for column in cube.strata]
        group_columns = [column for column in cube.settings.columns.groups if column not in cube.strata]
        for parent in self.rows[cube.slices.is_total[self.rows]]:
            families = {family.attribute: family for family in cube.slices.families_of(parent)}
            found += [self._by_subgroup(families[column]) for column in group_columns if column in families]
        return found

    def withheld_strata(self, strata: Stratified) -> Array:
        """By [slice, window, stratum]: whether its share is withheld, there or in the base."""
        windows = [self.against, *self.windows]
        withheld = self.cube.gate.withholds_strata(strata.column, strata.names, windows)[strata.rows]
        return withheld[:, 1:] | withheld[:, :1]

    def has_withheld_subgroup(self, strata: Stratified, outcomes: bool) -> Array:
        """By window: whether the strata are subgroups, of which any has its figures withheld to protect its cases."""
        windows = [self.against, *self.windows]
        subgroups = self.cube.slices.attributes.get(strata.column, [])
        withheld = self.cube.gate.protects(windows, outcomes)[subgroups].max(0, initial=False)
        return withheld[1:] | withheld[0]

    def _by_case_mix(self, column: str) -> Stratified:
        cube = self.cube
        strata = cube.strata[column]
        cuts = cube.cuts(self.windows)
        base = _adding_up_to(cube.stratified(strata, [self.against], cuts, self.rows), self.base)
        now = _adding_up_to(cube.stratified(strata, self.windows, cuts, self.rows), self.now)
        return Stratified(column, strata.names, self.rows, base, now, self._counted(strata.counted))

    def _by_subgroup(self, family: Family) -> Stratified:
        """A total, with the subgroups of one attribute as its strata."""

        def as_strata(by_subgroup: Sample, windows: Sequence[Window], of_total: Sample) -> Confusion:
            weight = self.cube.periods.cases[family.rows] @ self.cube.timeline.weights(windows).T
            scale = share(weight, by_subgroup.cases)
            confusion = {cell: (counts * scale).T[None] for cell, counts in by_subgroup.confusion.items()}
            return _adding_up_to(confusion, of_total[self.rows == family.parent])

        base, now = self.cube.compare(self.windows, family.rows, self.against)
        return Stratified(
            column=family.attribute,
            names=[self.cube.slices[row].subgroup for row in family.rows],
            rows=np.array([family.parent]),
            base=as_strata(base, [self.against], self.base),
            now=as_strata(now, self.windows, self.now),
            counted=self._counted(self.cube.counted[family.rows[0]]),
        )

    def _counted(self, by_period: Array) -> Array:
        """By window: whether all its periods, and all the base's, were counted."""
        return np.array([by_period[[*window, *self.against]].all() for window in self.windows])

    @property
    def _at_one_cut_off(self) -> Array:
        """By window. Strata have no score bins, so their decisions cannot be made again at another cut-off."""
        return np.array([len(self.cube.timeline.applied((*self.against, *window))) < 2 for window in self.windows])

    def splits(self, auc_change: Array) -> Iterator[Split]:
        """Each rate through every lens, then AUC and expected cost through the class lens. Some need scores."""
        base = self.base.confusion
        now = self.now.confusion
        class_lens = ClassLens(base, now)
        for name in RATES:
            change = rates.rate_of(name, now) - rates.rate_of(name, base)
            by_class = class_lens.split(partial(rates.rate_of, name), _MOVED_BY.get(name, CLASS_FACTORS))
            by_risk = {"risk": self.risk_lens.split(name)} if self.cube.scoring.has_score else {}
            for lens, parts in {"class": by_class, **by_risk}.items():
                if not METRICS[name].outcomes:
                    parts = _with_unknown_outcomes(parts, change)
                yield Split(name, lens, _if_defined(parts, change))
            for strata in self.strata:
                parts = kitagawa(name, strata.base, strata.now)
                if self.cube.overrides and strata.column in self.cube.strata:
                    parts = _if_defined(parts, np.where(self._at_one_cut_off, 0, np.nan))
                yield Split(name, "strata", parts, strata)
        if self.cube.scoring.has_score:
            yield Split("auc", "class", auc_parts(self.base, self.now, auc_change))
        if miss_cost := self.cube.settings.miss_cost:
            cost = partial(rates.cost_per_case, miss_cost)
            yield Split("expected_cost", "class", _if_defined(class_lens.split(cost), cost(now) - cost(base)))


def _adding_up_to(strata: Confusion, sample: Sample) -> Confusion:
    """Weights by [slice, window, stratum], on the scale of their slice's sample."""
    if sample.squared is None:
        return strata
    scale = share(sample.cases, total(strata, tuple(CELLS)).sum(-1))[..., None]
    return {cell: counts * scale for cell, counts in strata.items()}


def _sum_of(parts: Parts) -> Array:
    return np.sum([part.value for part in parts.values()], 0)


def _with_unknown_outcomes(parts: Parts, change: Array) -> Parts:
    """The class and risk lenses see only cases with an outcome. For a rate of all cases, the rest is the others'."""
    # Rounded so that it is exactly 0 where every outcome is known. Adding 0 turns -0 into 0.
    rest = np.round(change - _sum_of(parts), 12) + 0.0
    return parts | {"unknown_outcomes": Figure(rest, rest, rest)}


def _if_defined(parts: Parts, change: Array) -> Parts:
    """No part is given unless the change and all the other parts are."""
    defined = np.isfinite(change) & np.isfinite(_sum_of(parts))
    return {name: Figure(np.where(defined, part.value, np.nan), part.lower, part.upper) for name, part in parts.items()}
