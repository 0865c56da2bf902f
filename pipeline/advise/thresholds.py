"""One attribute's subgroups at every threshold that the counts allow. Nothing here is worded.

A threshold is an edge of the fine bins, given by its number. Arrays are by subgroup, or by [subgroup, edge].
"""

from collections.abc import Collection

import numpy as np

from ...schemas.errors import InputError
from ...schemas.names import Status, suggestion
from ..cube.cube import Cube
from ..cube.measures import Measures
from ..cube.timeline import Window
from ..stats import rates
from ..stats.arrays import Array, pick
from ..stats.sample import Confusion, expected_confusion
from ..tables.curves import at_every_edge

# In place of an edge, for a subgroup that has none.
NO_EDGE = -1
# A threshold must come this near the reference's risk, in log-odds, to be said to equal it. A score of a few
# single values has fewer thresholds to offer, and is allowed three times as far. Neither is set by a study.
_SAME_RISK = 0.15
_SAME_RISK_IF_DISCRETE = 3 * _SAME_RISK
# For each edge away from today's: too small to do more than break a tie.
_TIE_BREAK = 1e-12


def refuse_unknown_attribute(attribute: str, known: Collection[str]) -> None:
    if attribute not in known:
        raise InputError(
            f"There is no attribute `{attribute}`.{suggestion(attribute, known)} There are: {', '.join(known)}."
        )


def attribute_rows(cube: Cube, attribute: str) -> Array:
    refuse_unknown_attribute(attribute, cube.slices.attributes)
    return cube.slices.attributes[attribute]


class Thresholds:
    def __init__(self, cube: Cube, rows: Array, window: Window) -> None:
        """`rows` are one family's, or one total's alone."""
        self.cube = cube
        self.bins = cube.axis.fine
        self.is_discrete = cube.axis.is_discrete
        # The reference's place among the rows.
        self.reference = rows.tolist().index(cube.slices.reference[rows[0]])
        self.sample = cube.weighed([window], rows)[:, 0]
        self._calibration = Measures(cube, [window], rows).calibration

        # By [subgroup, class, period, fine bin].
        (cases,) = cube.fine.dense(rows, sums=1)
        (in_window,) = cube.timeline.weights([window])
        self.by_edge = at_every_edge(in_window @ cases)
        self.risk_log_odds = self._risk_log_odds()

        # Where there are decisions and no threshold, today has no edge.
        threshold = cube.scoring.threshold_on(cube.timeline.ledger.as_of)
        self.today = None if threshold is None else int(self.bins.cuts[cube.scoring.thresholds.index(threshold)])
        self.today_confusion = self.sample.confusion if self.today is None else self.at(self.today)

    def _risk_log_odds(self) -> Array:
        """The calibrated risk at each edge: fitted at the coarse edges, and interpolated. NaN where it is unsure."""
        coarse_z = self.cube.axis.coarse.edge_z
        risk = self._calibration.risk_at(coarse_z)
        fitted = np.where(risk.status == Status.ok, risk.log_odds, np.nan)
        return np.array([np.interp(self.bins.edge_z, coarse_z, of_subgroup) for of_subgroup in fitted])

    def snap(self, threshold: float) -> int:
        """The nearest bin edge. Among single-valued bins, the one that flags the same cases."""
        scoring = self.cube.scoring
        if not scoring.low <= threshold <= scoring.high:
            raise InputError(
                f"The threshold {threshold:g} is outside the score range [{scoring.low:g}, {scoring.high:g}]."
            )
        if not self.is_discrete:
            return int(np.abs(self.bins.edge_score - threshold).argmin())
        rising = scoring.sign * self.bins.score
        return int(np.searchsorted(rising, scoring.sign * threshold, side="left" if scoring.inclusive else "right"))

    def at(self, edges: Array | int) -> Confusion:
        return {cell: pick(counts, edges) for cell, counts in self.by_edge.items()}

    def at_or_today(self, edges: Array) -> Confusion:
        """A subgroup with no edge keeps today's decisions."""
        has_edge = edges != NO_EDGE
        return {cell: np.where(has_edge, counts, self.today_confusion[cell]) for cell, counts in self.at(edges).items()}

    def equal_rate(self, name: str) -> Array:
        """Each subgroup's edge with the rate nearest to the reference's today."""
        wanted = rates.rate_of(name, self.today_confusion)[self.reference]
        distance = np.abs(rates.rate_of(name, self.by_edge) - wanted)
        return self._nearest(distance, within=np.inf)

    def equal_risk(self, edge: int) -> Array:
        """Each subgroup's edge with the risk that the reference has at this one."""
        distance = np.abs(self.risk_log_odds - self.risk_log_odds[self.reference, edge])
        return self._nearest(distance, within=_SAME_RISK_IF_DISCRETE if self.is_discrete else _SAME_RISK)

    def _nearest(self, distance: Array, within: float) -> Array:
        """Of equally good edges, the one nearest today's."""
        edges_from_today = np.abs(np.arange(distance.shape[-1]) - (self.today or 0))
        distance = np.nan_to_num(distance, nan=np.inf) + _TIE_BREAK * edges_from_today
        return np.where(distance.min(-1) < within, distance.argmin(-1), NO_EDGE)

    def cheapest(self, miss_cost: float) -> int:
        """The one edge for all subgroups with the least expected cost."""
        together = {cell: counts.sum(0) for cell, counts in self.by_edge.items()}
        return int(rates.cost_per_case(miss_cost, together).argmin())

    def at_prevalence(self, prevalence: float) -> Confusion:
        """As shares of the cases, with today's TPR and FPR."""
        tpr = rates.rate_of("tpr", self.today_confusion)
        fpr = rates.rate_of("fpr", self.today_confusion)
        # A class that a subgroup lacks stays undefined.
        positives = np.where(np.isnan(tpr), np.nan, prevalence)
        negatives = np.where(np.isnan(fpr), np.nan, 1 - prevalence)
        return expected_confusion(positives, negatives, positives * tpr, negatives * fpr)
