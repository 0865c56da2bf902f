"""What other thresholds, or another prevalence, would do. From the counts; nothing is changed."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit

from ...schemas.errors import InputError
from ...schemas.metrics import METRICS
from ...schemas.names import ALL, Status, suggestion
from ..cube.axis import single_values
from ..cube.cube import EVERYONE, Cube
from ..present.passage import NOTHING, Passage, shown
from ..stats import rates
from ..stats.adjusted import expected_confusion
from ..stats.arrays import Array, pick
from ..stats.calibration import Calibration
from ..stats.sample import Confusion, total
from ..tables.curves import at_every_edge, recent_span

_HEADER = ["", "Threshold", "Flagged", "TPR", "FPR", "PPV", "Risk at threshold", "Expected cost"]
# A threshold must come this near the reference's risk, in log-odds, to be said to equal it.
_SAME_RISK = 0.15


def attribute_rows(cube: Cube, attribute: str) -> Array:
    if attribute not in cube.slices.attributes:
        known = list(cube.slices.attributes)
        raise InputError(
            f"There is no attribute `{attribute}`.{suggestion(attribute, known)} There are: {', '.join(known)}."
        )
    return cube.slices.attributes[attribute]


class WhatIf:
    """One attribute's subgroups, over the twelve periods up to the latest final one or over the baseline."""

    def __init__(self, cube: Cube, attribute: str, baseline: bool = False) -> None:
        line = cube.timeline
        span = line.baseline_span if baseline else recent_span(line, "last_12")
        if span is None or span.outcome_status != Status.ok:
            raise InputError("The outcomes needed are not final yet, so there is nothing to compare thresholds on.")
        self.cube, self.span, self.rows, self.bins = (
            cube,
            span,
            attribute_rows(cube, attribute),
            cube.axis.fine,
        )
        window, first = [span.outcomes], int(self.rows[0])
        hist = line.weights(window)[0] @ cube.fine.dense(self.rows, 1)[0]
        self.by_edge, self.sample = at_every_edge(hist), cube.sample(window, self.rows)[:, 0]
        self.reference = int(cube.slices.reference[first]) - first
        self.hidden = cube.gate.withholds(window, outcomes=True)[self.rows, 0]
        self.unseen = any(cube.unseen_by_period[position] for position in span.outcomes)
        coarse = cube.axis.coarse
        risk = Calibration(self.sample.positives[:, None], self.sample.known[:, None], cube.axis).risk_at(coarse.edge_z)
        sure = np.where(risk.status == Status.ok, risk.log_odds, np.nan)
        self.log_odds = np.array([np.interp(self.bins.edge_z, coarse.edge_z, row) for row in sure])
        threshold = cube.scoring.threshold_on(line.ledger.as_of)
        self.today = None if threshold is None else int(self.bins.cuts[cube.scoring.thresholds.index(threshold)])

    def snap(self, threshold: float) -> int:
        """The nearest bin edge. Among single-valued bins, the one that flags the same cases."""
        scoring = self.cube.scoring
        if not scoring.low <= threshold <= scoring.high:
            raise InputError(
                f"The threshold {threshold:g} is outside the score range [{scoring.low:g}, {scoring.high:g}]."
            )
        if self.cube.axis.width.any():
            return int(np.abs(self.bins.edge_score - threshold).argmin())
        values = scoring.sign * single_values(self.bins.score, scoring)
        return int(np.searchsorted(values, scoring.sign * threshold, side="left" if scoring.inclusive else "right"))

    def at(self, edges: Array | int) -> Confusion:
        return {cell: pick(counts, edges) for cell, counts in self.by_edge.items()}

    def equal_tpr(self) -> Array:
        """Each subgroup's edge, or -1 where there is none."""
        tpr = rates.rate_of("tpr", self.by_edge)
        today = rates.rate_of("tpr", self.sample.confusion if self.today is None else self.at(self.today))
        return self._nearest(np.abs(tpr - today[self.reference]), np.inf)

    def equal_risk(self, today: int) -> Array:
        return self._nearest(
            np.abs(self.log_odds - self.log_odds[self.reference, today]),
            _SAME_RISK * (1 if self.cube.axis.width.any() else 3),
        )

    def _nearest(self, distance: Array, within: float) -> Array:
        # Of equally good edges, the one nearest today's.
        distance = np.nan_to_num(distance, nan=np.inf) + 1e-12 * np.abs(
            np.arange(distance.shape[1]) - (self.today or 0)
        )
        return np.where(distance.min(1) < within, distance.argmin(1), -1)

    def cheapest(self, miss_cost: float) -> int:
        return int(rates.cost_per_case(miss_cost, {cell: n.sum(0) for cell, n in self.by_edge.items()}).argmin())

    def policies(self, thresholds: Sequence[float]) -> Iterator[Passage]:
        cube, several = self.cube, self.rows.size > 1
        stretch = cube.timeline.calendar.stretch(self.span.first_period, self.span.period)
        cost = cube.settings.miss_cost
        lines = [f"On the {int(self.sample.cases.sum()):,} cases of {stretch}. Nothing is changed."]
        lines += [
            f"Costs are in false alarms per case, with a miss costing {cost:.3g}."
            if cost
            else "Set `model.miss_cost` to see costs and the cheapest threshold."
        ]
        lines += [
            "Outcomes are not seen on one side of the threshold, so only the numbers flagged can be known."
        ] * self.unseen
        yield Passage(f"{cube.settings.name}: thresholds by {cube.slices[self.rows[0]].attribute}", lines)
        yield self._table("Today's decisions" if self.today is None else "Today's threshold", self.today)
        for threshold in thresholds:
            edge = self.snap(threshold)
            yield self._table(f"Threshold {threshold:g}, at the bin edge {self.bins.edge_score[edge]:.6g}", edge)
        if self.unseen:
            return
        reference = cube.slices[self.rows[self.reference]]
        if several:
            yield self._table(f"Thresholds that give each subgroup the TPR of {reference}", self.equal_tpr())
        if several and self.today is not None:
            yield self._table(
                f"Thresholds that flag each subgroup from the same risk as {reference}",
                self.equal_risk(self.today),
            )
        if cost:
            yield self._table("The cheapest single threshold, on these cases", self.cheapest(cost))

    def _table(self, title: str, edges: Array | int | None) -> Passage:
        places = np.broadcast_to(-1 if edges is None else edges, self.rows.shape)
        # A subgroup for which no threshold can be found keeps today's decisions in the total.
        current = self.sample.confusion if self.today is None else self.at(self.today)
        confusion = {cell: np.where(places >= 0, counts, current[cell]) for cell, counts in self.at(places).items()}
        rows = []
        for k, row in enumerate(self.rows):
            label, edge = str(self.cube.slices[row]), int(places[k])
            if self.hidden[k] or (edge < 0 and edges is not None):
                rows.append([label, "too_few" if self.hidden[k] else "no_overlap", *[NOTHING] * 6])
            elif self.sample.cases[k]:
                threshold, risk = (
                    (f"{self.bins.edge_score[edge]:.4g}", float(expit(self.log_odds[k, edge])))
                    if edge >= 0
                    else (NOTHING, np.nan)
                )
                rows.append(self._row(label, threshold, {cell: n[k] for cell, n in confusion.items()}, risk))
        if self.rows[0] != EVERYONE and not self.hidden.all():
            rows.append(
                self._row(
                    str(self.cube.slices[EVERYONE]),
                    "",
                    {cell: n.sum() for cell, n in confusion.items()},
                    np.nan,
                )
            )
        return Passage(title, [], _HEADER, rows)

    def _row(self, label: str, threshold: str, confusion: Confusion, risk: float) -> list[str]:
        cost = self.cube.settings.miss_cost
        figures = {name: rates.rate_of(name, confusion) for name in ("tpr", "fpr", "ppv")}
        figures |= {
            "risk_at_threshold": risk,
            "expected_cost": rates.cost_per_case(cost, confusion) if cost else np.nan,
        }
        flagged = int(total(confusion, METRICS["selection_rate"].numerator))
        return [
            label,
            threshold,
            f"{flagged:,}",
            *(NOTHING if self.unseen else shown(name, float(value)) for name, value in figures.items()),
        ]

    def at_prevalence(self, prevalence: float) -> Passage:
        if not 0 < prevalence < 1:
            raise InputError("`--prevalence` must be between 0 and 1, such as 0.05.")
        today = self.sample.confusion if self.today is None else self.at(self.today)
        tpr, fpr = (rates.rate_of(name, today) for name in ("tpr", "fpr"))
        other = expected_confusion(
            prevalence + 0 * tpr, 1 - prevalence + 0 * fpr, prevalence * tpr, (1 - prevalence) * fpr
        )
        names = ("prevalence", "ppv", "npv", "accuracy")
        rows = [
            [
                str(self.cube.slices[row]),
                *(" to ".join(shown(name, rates.rate_of(name, side)[k]) for side in (today, other)) for name in names),
            ]
            for k, row in enumerate(self.rows)
            if not (self.hidden[k] or self.unseen)
        ]
        note = "TPR and FPR are held: the cases within each class stay as they are."
        return Passage(
            f"At a prevalence of {shown('prevalence', prevalence)}",
            [note],
            ["", "Prevalence", "PPV", "NPV", "Accuracy"],
            rows,
        )


def default_attribute(cube: Cube) -> str:
    return next((name for name in cube.slices.attributes if name != ALL), ALL)
