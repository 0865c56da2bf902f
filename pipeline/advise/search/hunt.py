"""Finding subgroups on one part of the cases, and confirming them on the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logit, ndtr

from ...stats.arrays import Array
from ...stats.beam import Beam, Coded, Conjunction, members
from ...stats.excess_in_subgroup import Trials, excess
from ...system.caching import cached_property
from ..rows import Rows
from .conditions import Column
from .questions import Question

# For each question. Every one of them is allowed for, whether it is found or not.
_MOST_FINDINGS = 5
_ALPHA = 0.05
# In log-odds: the bound of the alerts on calibration.
_LEAST_EFFECT = np.log(1.25)
# More rows would find little more, so the rest go to confirm.
_MOST_SEARCHED = 250_000
# A subgroup is a near-copy of a stronger one if this share of the smaller lies in both.
_NEAR_COPY = 0.5
# The low bits of a unit's hash divide the cases, since the high ones have sampled them.
_PARTS = 1024


class Confirmed(NamedTuple):
    question: Question
    conjunction: Conjunction
    # By row.
    inside: Array
    # On the cases that the search did not see; the p-value is corrected.
    z: float
    p_value: float
    has_changed: bool


@dataclass(frozen=True)
class Hunt:
    rows: Rows
    columns: Sequence[Column]
    questions: Sequence[Question]
    # By row, where the score is a probability.
    predicted: Array | None

    @cached_property
    def _coded(self) -> list[Coded]:
        return [column.coded for column in self.columns]

    @cached_property
    def _is_searched(self) -> Array:
        return self.rows["unit"] % _PARTS < _PARTS * min(0.5, _MOST_SEARCHED / len(self.rows))

    @cached_property
    def _unit(self) -> Array:
        return self.rows.frame["unit"].rank("dense").to_numpy()

    def answers(self, question: Question) -> Iterator[Confirmed]:
        """Each is sought among the cases that the earlier ones leave, until one is not confirmed."""
        left = np.ones(len(self.rows), bool)
        for _ in range(_MOST_FINDINGS):
            searched, unseen = (
                [trials[(left & part)[trials.row]] for trials in question.eras]
                for part in (self._is_searched, ~self._is_searched)
            )
            if not all(trials.row.size for trials in (*searched, *unseen)):
                return
            if not (conjunction := self._best(question, searched)):
                return
            inside = members(self._coded, conjunction)
            direction = np.sign(self._effect(searched, inside)[0]) if question.topic == "risk" else 1
            effect, z = self._effect(unseen, inside)
            p_value = float(ndtr(-direction * z)) * _MOST_FINDINGS * len(self.questions)
            if not (p_value < _ALPHA and abs(effect) >= _LEAST_EFFECT):
                return
            # What is told of it is against all other cases, those of the earlier findings too.
            if left.all() or direction * self._effect(question.eras, inside)[0] >= _LEAST_EFFECT:
                yield Confirmed(question, conjunction, inside, z, p_value, question.of_change)
            left &= ~inside

    def _effect(self, eras: list[Trials], inside: Array) -> tuple[float, float]:
        """In log-odds, and in standard errors."""
        *before, now = (excess(trials, inside[trials.row], self._unit[trials.row]) for trials in eras)
        effect = now.log_odds - sum(one.log_odds for one in before)
        return effect, float(effect / np.sqrt(now.variance + sum(one.variance for one in before)))

    def _best(self, question: Question, eras: list[Trials]) -> Conjunction | None:
        row = np.concatenate([trials.row for trials in eras])
        era = np.repeat(np.arange(len(eras)), [trials.row.size for trials in eras])
        columns = [Coded(codes[row], meets) for codes, meets in self._coded]
        happened = np.concatenate([trials.happened for trials in eras])
        # In as many equal cases as the weights are worth.
        cases = np.concatenate([trials.mass * trials.mass.sum() / trials.squared.sum() for trials in eras])

        def against_all_but(inside: Array, way: int) -> Beam:
            rate = np.concatenate([trials.rate_outside(inside[trials.row]) for trials in eras])
            residual, variance = cases * (happened - rate), cases * rate * (1 - rate)
            return Beam(columns, (way or 1) * residual, variance, era, len(eras), bool(way), _LEAST_EFFECT)

        def best(way: int) -> Conjunction | None:
            """Of the subgroups above the others (1), below them (-1), or either (0)."""
            found = against_all_but(np.zeros(len(self.rows), bool), way).best()
            # A subgroup that is off pulls everyone's rates toward its own, which blurs its edges.
            return found and against_all_but(members(self._coded, found), way).refined(found)

        if question.topic != "risk":
            return best(1)
        if not (found := best(0)):
            return None
        found = self._side_that_is_off(found, eras)
        if self.predicted is None or self._departure(found, eras) >= _LEAST_EFFECT:
            return found
        # Its own scores are right, so it may stand out only because others' are not.
        others = best(-1 if self._effect(eras, members(self._coded, found))[0] > 0 else 1)
        return others if others and self._departure(others, eras) >= _LEAST_EFFECT else found

    def _side_that_is_off(self, found: Conjunction, eras: list[Trials]) -> Conjunction:
        """Men differ from women as much as women do from men. Name those further from their scores or their past."""
        (column, condition), *others = found
        opposite = None if others else self.columns[column].opposite(condition)
        if opposite is None or (self.predicted is None and len(eras) == 1):
            return found
        return max(found, ((column, opposite),), key=lambda side: self._departure(side, eras))

    def _departure(self, conjunction: Conjunction, eras: list[Trials]) -> float:
        """In log-odds, from its own scores or, with two eras, from its past."""
        inside, by_era = members(self._coded, conjunction), []
        for trials in eras:
            own = trials[inside[trials.row]]
            expected = 0.5 if self.predicted is None else own.mass @ self.predicted[own.row] / own.mass.sum()
            by_era.append(logit(own.mass @ own.happened / own.mass.sum()) - logit(expected))
        return abs(by_era[-1] - sum(by_era[:-1]))


def without_near_copies(found: Sequence[Confirmed]) -> list[Confirmed]:
    kept: list[Confirmed] = []
    # Two questions can find one fault. The plainer is told, unless the other is far surer.
    for one in sorted(found, key=lambda one: -abs(one.z) * (1.5 if one.question.topic == "risk" else 1)):
        for place, stronger in enumerate(kept):
            if (one.inside & stronger.inside).sum() > _NEAR_COPY * min(one.inside.sum(), stronger.inside.sum()):
                kept[place] = stronger._replace(has_changed=stronger.has_changed or one.has_changed)
                break
        else:
            kept.append(one)
    return kept
