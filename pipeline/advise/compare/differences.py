"""Each slice's figures under two versions, and their difference with its interval."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from ....schemas.metrics import METRICS, Metric
from ....schemas.names import Status
from ...cube.completeness import is_not_followed
from ...cube.slices import Slice
from ...privacy.rounded import about, any_small
from ...stats.arrays import Array
from ...stats.influence import ESTIMATORS, Scored, estimator
from ...stats.intervals import Z
from ...system.caching import cached_property
from ..reopened import window_of, withheld_slices
from .followed import standing_for_the_lost
from .sides import Side, Sides

# Where a few of a slice's cases have no partner, its figures differ from the tables' by those few. Beyond so many
# pairs, three decimals no longer show that.
_PAIRS_THAT_HIDE_A_FEW, _DECIMALS = 2000, 3
# Which cases each rate is among, for its flags that are gained and lost.
_AMONG = {"selection_rate": None, "tpr": 1, "fpr": 0}


@dataclass(frozen=True)
class Difference:
    slice: Slice
    metric: str
    status: Status
    old: float = np.nan
    new: float = np.nan
    difference: float = np.nan
    error: float = np.nan
    # Of a rate on pairs: about how many of the cases that it is among gain a flag, and lose one.
    gained: int | None = None
    lost: int | None = None

    @property
    def interval(self) -> tuple[float, float]:
        return self.difference - Z * self.error, self.difference + Z * self.error


class _Part(NamedTuple):
    """A side's cases of one slice."""

    scored: Scored
    cases: Array
    weight: Array
    # Where an id has several cases, which are not independent.
    unit: Array | None

    def __call__(self, index: Array) -> "_Part":
        return _Part(*(None if values is None else values[index] for values in self))  # pyright: ignore[reportArgumentType]

    def weighted(self, by: Array) -> "_Part":
        return self._replace(scored=replace(self.scored, mass=self.scored.mass * by), weight=self.weight * by)

    def variance(self, influence: Array) -> float:
        terms = self.weight * influence
        if self.unit is None:
            return float(self.cases @ terms**2)
        return float(np.square(np.bincount(self.unit, terms)).sum())


def _whole(side: Side) -> _Part:
    rows = side.rows
    unit = rows.frame["unit"].rank("dense").to_numpy() if rows.settings.repeats.keep == "all" else None
    return _Part(side.scored, rows["cases"], rows["weight"], unit)


@dataclass(frozen=True)
class Differences:
    sides: Sides

    @cached_property
    def metrics(self) -> list[Metric]:
        both = self.sides.new, self.sides.old
        has_outcomes = all(side.final_periods for side in both)
        found = [
            metric
            for metric in (METRICS[name] for name in (*ESTIMATORS, "expected_cost"))
            if (has_outcomes or not metric.outcomes)
            and all(
                side.cube.applies(metric) and not (metric.outcomes and side.cube.cannot_see(metric)) for side in both
            )
        ]
        return [metric for metric in found if not (metric.name == "gini" and METRICS["auc"] in found)]

    def __iter__(self) -> Iterator[Difference]:
        new, old = self.sides.new, self.sides.old
        of_old = {one: rows for one, _, rows in old.rows.slices()}
        of_new = of_old if self.sides.are_paired else {one: rows for one, _, rows in new.rows.slices()}
        wholes = _whole(new), _whole(old)
        followed = [whole.weighted(by) for whole, by in zip(wholes, self._for_the_lost(), strict=True)]
        for one in (one for part in old.cube.parts for one in part.slices if one in of_old and one in of_new):
            parts = wholes[0](of_new[one]), wholes[1](of_old[one])
            known = [
                part(~np.isnan(part.scored.outcome)) for part in (followed[0](of_new[one]), followed[1](of_old[one]))
            ]
            for metric in self.metrics:
                yield self._shown(one, metric, *(known if metric.outcomes else parts))

    def _for_the_lost(self) -> list[Array]:
        both = self.sides.new.rows, self.sides.old.rows
        if self.sides.are_paired:
            return [standing_for_the_lost(self.sides.old.rows, [rows["score"] for rows in both])] * 2
        return [standing_for_the_lost(rows, [rows["score"]]) for rows in both]

    @cached_property
    def _not_followed(self) -> set[Slice]:
        return {
            one
            for side in (self.sides.new, self.sides.old)
            for part in side.cube.parts
            for one, lacks in zip(
                part.slices, is_not_followed(part, [window_of(side.cube, side.final_periods)])[:, 0], strict=True
            )
            if lacks
        }

    @cached_property
    def _withheld(self) -> dict[bool, set[Slice]]:
        """For figures of outcomes, and for the others."""
        return {
            outcomes: {
                one
                for side in (self.sides.new, self.sides.old)
                for one in withheld_slices(
                    side.cube,
                    METRICS["prevalence" if outcomes else "selection_rate"],
                    side.final_periods if outcomes else side.rows.periods,
                )
            }
            for outcomes in (False, True)
        }

    @cached_property
    def _with_a_few_unpaired(self) -> set[Slice]:
        unpaired = [self.sides.new.unpaired, self.sides.old.unpaired]
        with_outcomes = [rows.where(pl.col("outcome").is_not_null()) for rows in unpaired]
        return {
            one
            for rows in (*unpaired, *with_outcomes, self.sides.set_aside)
            if len(rows)
            for one, _, own in rows.slices()
            if any_small(rows.settings.privacy, own.size)
        }

    def _shown(self, one: Slice, metric: Metric, new: _Part, old: _Part) -> Difference:
        privacy = self.sides.new.rows.settings.privacy
        counts = [part.cases.sum() for part in (new, old)]
        if metric.outcomes:
            counts += [part.cases @ (part.scored.outcome == kind) for part in (new, old) for kind in (0, 1)]
        has_a_few_unpaired = one in self._with_a_few_unpaired
        gives_them_away = has_a_few_unpaired and (privacy.strict or new.cases.sum() < _PAIRS_THAT_HIDE_A_FEW)
        if one in self._withheld[metric.outcomes] or any_small(privacy, *counts) or gives_them_away:
            return Difference(one, metric.name, Status.withheld)
        if not (new.cases.size and old.cases.size):
            return Difference(one, metric.name, Status.no_data)
        if metric.outcomes and one in self._not_followed:
            return Difference(one, metric.name, Status.not_followed)
        found = self._measured(one, metric, new, old)
        if not np.isfinite(found.difference + found.error):
            return Difference(one, metric.name, Status.undefined)
        if has_a_few_unpaired:
            return replace(
                found, **{key: round(getattr(found, key), _DECIMALS) for key in ("old", "new", "difference")}
            )
        return found

    def _measured(self, one: Slice, metric: Metric, new: _Part, old: _Part) -> Difference:
        settings, share = self.sides.new.rows.settings, self.sides.new.rows.share
        after, before = (estimator(metric.name, settings.miss_cost)(part.scored) for part in (new, old))
        gained = lost = None
        if not self.sides.are_paired:
            variance = new.variance(after.influence) + old.variance(before.influence)
        else:
            variance = old.variance(after.influence - before.influence)
            if metric.name in _AMONG:
                among = old.cases * (_AMONG[metric.name] is None or old.scored.outcome == _AMONG[metric.name])
                # Half a case more each way, as Agresti and Min advise, or few changes of flag would look certain.
                variance += 1 / among.sum() ** 2
                changes = (
                    among @ (new.scored.flagged & ~old.scored.flagged),
                    among @ (old.scored.flagged & ~new.scored.flagged),
                )
                if not any_small(settings.privacy, *changes):
                    gained, lost = (about(float(count) / share, settings.privacy) for count in changes)
        figures = before.value, after.value, after.value - before.value, np.sqrt(variance)
        return Difference(one, metric.name, Status.ok, *map(float, figures), gained, lost)  # pyright: ignore[reportCallIssue]
