"""Some slices in some windows, set against their baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ...schemas.metrics import METRICS, RATES
from ..stats import rates
from ..stats.arrays import Array
from ..stats.attribution import ClassLens, Parts, RiskLens, auc_parts, kitagawa
from ..stats.causes import Finding, find_cause
from ..stats.estimates import Estimates
from ..stats.intervals import Figure
from ..stats.ranking import fine_bin_ranking
from ..stats.sample import Confusion
from .cube import EVERYONE, Cube
from .timeline import Window

# The class lens's factors that can move a rate at all.
_MOVED_BY = {"prevalence": ("prevalence",), "tpr": ("positives",), "fpr": ("negatives",)}


@dataclass(frozen=True)
class Stratified:
    """Confusion counts by [slice, window, stratum], before and now."""

    column: str
    names: list[str]
    base: Confusion
    now: Confusion
    # By window: whether it and the baseline were both counted by this column.
    counted: Array
    # A group column stratifies everyone only.
    everyone_only: bool = False


@dataclass(frozen=True)
class Split:
    metric: str
    lens: str
    parts: Parts
    strata: Stratified | None = None


class Comparison:
    def __init__(self, cube: Cube, windows: Sequence[Window], rows: Array) -> None:
        self.cube, self.windows, self.rows = cube, windows, rows
        self.base, self.now = cube.compare(windows, rows)

    @cached_property
    def finding(self) -> Finding:
        return find_cause(self.base, self.now, self.cube.axis.coarse.z)

    @cached_property
    def estimates(self) -> Estimates:
        return Estimates(self.base, self.now, self.cube.axis)

    def auc(self) -> tuple[Array, Array]:
        line = self.cube.timeline
        both = fine_bin_ranking(self.cube, line.weights([line.baseline, *self.windows]), self.rows)[0]
        return both[:, :1], both[:, 1:]

    @cached_property
    def strata(self) -> list[Stratified]:
        cube, windows = self.cube, self.windows
        baseline, cuts = [cube.timeline.baseline], cube.cuts(windows)

        def counted(by_period: Array) -> Array:
            return np.array([by_period[[*window, *baseline[0]]].all() for window in windows])

        found = []
        for column, strata in cube.strata.items():
            base, now = (cube.stratified(strata, side, cuts, self.rows) for side in (baseline, windows))
            found.append(Stratified(column, strata.names, base, now, counted(strata.counted)))
        for column in cube.settings.columns.groups if self.rows[0] == EVERYONE else ():
            if column not in cube.strata:
                members = cube.slices.attributes[column]
                base, now = (
                    {cell: n.T[None] for cell, n in side.confusion.items()} for side in cube.compare(windows, members)
                )
                names = [cube.slices[row].subgroup for row in members]
                found.append(Stratified(column, names, base, now, counted(cube.counted[members[0]]), True))
        return found

    def splits(self, auc_change: Array) -> Iterator[Split]:
        base, now = self.base.confusion, self.now.confusion
        by_class, by_risk = (
            ClassLens(base, now),
            RiskLens(self.base, self.now, self.cube.axis.quantile_starts),
        )
        for name in RATES:
            change = rates.rate_of(name, now) - rates.rate_of(name, base)
            moved_by = _MOVED_BY.get(name, ("prevalence", "positives", "negatives"))
            lenses = {
                "class": by_class.split(partial(rates.rate_of, name), moved_by),
                "risk": by_risk.split(name),
            }
            for lens, parts in lenses.items():
                if not METRICS[name].outcomes:
                    # These lenses see only cases with an outcome; the selection rate is of all cases.
                    rest = np.round(change - np.sum([part.value for part in parts.values()], 0), 12) + 0.0
                    parts = parts | {"unknown_outcomes": Figure(rest, rest, rest)}
                yield Split(name, lens, _if_defined(parts, change))
            for strata in self.strata:
                yield Split(name, "strata", kitagawa(name, strata.base, strata.now), strata)
        yield Split("auc", "class", auc_parts(self.base, self.now, auc_change))
        if cost := self.cube.settings.miss_cost:
            change = rates.expected_cost(now, cost).value - rates.expected_cost(base, cost).value
            yield Split(
                "expected_cost",
                "class",
                _if_defined(by_class.split(partial(rates.cost_per_case, cost)), change),
            )


def _if_defined(parts: Parts, change: Array) -> Parts:
    whole = np.sum([part.value for part in parts.values()], 0)
    defined = np.where(np.isfinite(change) & np.isfinite(whole), 1, np.nan)
    return {name: Figure(part.value * defined, part.lower, part.upper) for name, part in parts.items()}
