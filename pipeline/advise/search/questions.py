"""What a search asks of the cases. Each question is whether something happens more in a subgroup than elsewhere."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from scipy.special import logit

from ....schemas.metrics import METRICS, rate_of_harm
from ....schemas.rows import DAYS_SEEN
from ...cube.cube import Cube
from ...stats.arrays import Array
from ...stats.excess_in_subgroup import Trials
from ...system.caching import cached_property
from ..rows import Rows

# Cases count as having the same score within this step in the logit of its rank, which is finest at the ends.
_STEP, _FURTHEST = 0.25, 5
# Where cases are lost, each is set against those that were still followed in the same part of the horizon.
_INTERVALS = 6

# The outcome at equal scores; the harmful error at equal scores; and that error's rate, whatever the scores.
Topic = Literal["risk", "errors", "rate"]


@dataclass(frozen=True)
class Question:
    topic: Topic
    # The span's trials, and the baseline's where that is other periods.
    now: Trials
    before: Trials | None
    # Whether it asks what has changed. Then `now` has only the periods after the baseline.
    of_change: bool

    @property
    def eras(self) -> list[Trials]:
        return [self.before, self.now] if self.of_change and self.before else [self.now]


@dataclass(frozen=True)
class Questions:
    rows: Rows
    cube: Cube
    # By row.
    in_span: Array
    in_baseline: Array
    is_later: Array

    def asked(self, any_gap: bool) -> Iterator[Question]:
        cube = self.cube
        topics: dict[Topic, Callable[[Array], Trials]] = {}
        if cube.scoring.has_score:
            topics["risk"] = self._risk
        if not cube.cannot_see(METRICS[rate_of_harm(cube.flag_is)]):
            topics["rate"] = self._rate
            # Care changes the outcomes of the flagged, and lost cases may be lost unequally.
            if cube.scoring.has_score and not (cube.care or cube.settings.has_follow_up):
                topics["errors"] = self._errors
        has_both = self.in_baseline.any() and (self.in_span & self.is_later).any()
        for topic, trials in topics.items():
            before = trials(self.in_baseline) if has_both else None
            if topic != "rate" or any_gap or not cube.scoring.has_score:
                yield Question(topic, trials(self.in_span), before, of_change=False)
            if topic != "errors" and has_both:
                yield Question(topic, trials(self.in_span & self.is_later), before, of_change=True)

    @cached_property
    def _outcome(self) -> Array:
        return self.rows["outcome"]

    @cached_property
    def _score_stratum(self) -> Array:
        score = pl.col("score")
        by_score = self.rows.frame.group_by(score).agg(pl.col("cases").sum()).sort(score)
        cases = by_score["cases"].to_numpy()
        z = logit((cases.cumsum() - cases / 2) / cases.sum()).clip(-_FURTHEST, _FURTHEST)
        steps = np.floor((z + _FURTHEST) / _STEP).astype(np.intp)
        firsts = np.flatnonzero(np.diff(steps)) + 1
        return np.searchsorted(by_score["score"].to_numpy()[firsts], self.rows["score"], "right")

    @property
    def _is_harmed(self) -> tuple[Array, Array]:
        """Who is on the side of the threshold, and in the class, that together make the error that harms."""
        is_adverse = self.cube.flag_is == "adverse"
        return self.rows["flagged"] == is_adverse, self._outcome == (not is_adverse)

    def _trials(self, chosen: Array, happened: Array, stratum: Array) -> Trials:
        row = np.flatnonzero(chosen & ~np.isnan(self._outcome))
        return Trials(row, happened[row].astype(float), stratum[row], self.rows.mass[row], self.rows.squared[row])

    def _risk(self, chosen: Array) -> Trials:
        chosen = chosen & self.rows.untouched
        if self.cube.settings.has_follow_up and DAYS_SEEN in self.rows.frame.columns:
            return self._risk_while_followed(chosen)
        return self._trials(chosen, self._outcome == 1, self._score_stratum)

    def _risk_while_followed(self, chosen: Array) -> Trials:
        """As in the log-rank test. A lost case counts for the part of its last interval in which it was seen."""
        along = np.nan_to_num(self.rows[DAYS_SEEN]) / self.cube.settings.horizon_days * _INTERVALS
        along = np.where(self._outcome == 0, _INTERVALS, along)
        is_positive = self._outcome == 1
        last = np.minimum(np.floor(along), _INTERVALS - 1)
        seen = np.clip(np.where(is_positive, last + 1, along)[:, None] - np.arange(_INTERVALS), 0, 1) * chosen[:, None]
        row, interval = np.nonzero(seen)
        happened = (is_positive[row] & (interval == last[row])).astype(float)
        mass, squared = (sums[row] * seen[row, interval] for sums in (self.rows.mass, self.rows.squared))
        return Trials(row, happened, self._score_stratum[row] * _INTERVALS + interval, mass, squared)

    def _errors(self, chosen: Array) -> Trials:
        on_the_side, in_the_class = self._is_harmed
        return self._trials(chosen & on_the_side, in_the_class, self._score_stratum)

    def _rate(self, chosen: Array) -> Trials:
        on_the_side, in_the_class = self._is_harmed
        return self._trials(chosen & in_the_class, on_the_side, np.zeros(chosen.size, np.intp))
