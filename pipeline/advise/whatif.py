"""What other thresholds, or another prevalence, would do, told in small tables. Nothing is changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from ...schemas.errors import InputError
from ...schemas.metrics import METRICS, rate_of_harm
from ...schemas.names import ALL, Status
from ..cube.cube import Cube
from ..cube.slices import in_segment
from ..present.column_names import ColumnNames
from ..present.passage import MAY_BE_UNLAWFUL, NOTHING, Passage, shown
from ..stats import rates
from ..stats.arrays import Array
from ..stats.sample import Confusion, total
from ..tables.curves import recent_span
from .thresholds import NO_EDGE, Thresholds, attribute_rows

_OF_SCORES = ("Threshold", "Risk at threshold")
_OF_OUTCOMES = ("TPR", "FPR", "PPV", "Risk at threshold", "Expected cost")
_HEADER = ["", "Threshold", "Flagged", *_OF_OUTCOMES]
_MOVED_BY_PREVALENCE = {"prevalence": "Prevalence", "ppv": "PPV", "npv": "NPV", "accuracy": "Accuracy"}


class WhatIf:
    """One attribute's subgroups, over the twelve periods up to the latest final one or over the baseline."""

    def __init__(self, cube: Cube, attribute: str, baseline: bool = False) -> None:
        span = cube.timeline.baseline_span if baseline else recent_span(cube.timeline, "last_12")
        self.has_outcomes = cube.settings.baseline_has_outcomes if baseline else cube.settings.has_outcomes
        self.has_score = cube.scoring.has_score
        if span is None or (span.outcome_status if self.has_outcomes else span.score_status) != Status.ok:
            needed = "outcomes needed are not final" if self.has_outcomes else "periods needed are not complete"
            raise InputError(f"The {needed} yet, so there is nothing to compare thresholds on.")
        self.cube = cube
        self.attribute = attribute
        self.span = span
        self.rows = attribute_rows(cube, attribute)
        self.thresholds = Thresholds(cube, self.rows, span.outcomes)
        # By subgroup.
        needed = METRICS["prevalence" if self.has_outcomes else "selection_rate"]
        withheld = cube.untouched.withholds(needed, [span.outcomes])[:, 0]
        self.withheld = withheld[self.rows]
        self.parent_withheld = withheld[cube.slices.parent[self.rows[0]]]
        self.unseen = any(cube.unseen_by_period[position] for position in span.outcomes)

    def policies(self, thresholds: Sequence[float]) -> Iterator[Passage]:
        """Today's, each of some thresholds, and those that would equalise the subgroups or cost least."""
        if thresholds and not self.has_score:
            raise InputError("`--threshold` cannot be tried, since this monitor has no score. Set `columns.score`.")
        today = self.thresholds.today
        yield self._opening()
        if self.cube.gate.withholds_curves:
            yield Passage("", ["Under `privacy.strict` no threshold can be tried, since two differ by a few people."])
            return
        yield self._table("Today's decisions" if today is None else "Today's threshold", today)
        for name, tier in self.cube.tiers.items():
            yield self._tier(name, tier)
        for threshold in thresholds:
            edge = self.thresholds.snap(threshold)
            score = self.thresholds.bins.edge_score[edge]
            yield self._table(f"Threshold {threshold:g}, at the bin edge {score:.6g}", edge)
        if self.unseen or not (self.has_outcomes and self.has_score):
            return
        if self.rows.size > 1:
            reference = self.cube.slices[int(self.rows[self.thresholds.reference])].who
            rate = METRICS[rate_of_harm(self.cube.flag_is)]
            title = f"Thresholds that give each subgroup the {rate.label} of {reference}"
            caution = f"{MAY_BE_UNLAWFUL} A single threshold, as in the other tables, uses none."
            yield Passage("Thresholds by subgroup", [caution])
            yield self._table(title, self.thresholds.equal_rate(rate.name))
            if today is not None:
                title = f"Thresholds that flag each subgroup from the same risk as {reference}"
                yield self._table(title, self.thresholds.equal_risk(today))
        if cost := self.cube.settings.miss_cost:
            yield self._table("The cheapest single threshold, on these cases", self.thresholds.cheapest(cost))

    def _tier(self, name: str, tier: Cube) -> Passage:
        """Exactly at its threshold, and at today's cost of a miss, so that the tables can be compared."""
        title = f"The tier {name}"
        if not tier.counted[self.rows][:, list(self.span.outcomes)].all():
            return Passage(title, ["Some of these periods left the source before the tier was set."])
        at_tier = WhatIf(replace(tier, settings=self.cube.settings), self.attribute, self.span.span == "baseline")
        return at_tier._table(title, at_tier.thresholds.today)

    def _opening(self) -> Passage:
        stretch = self.cube.timeline.calendar.stretch(self.span.first_period, self.span.period)
        # A separate baseline is laid in a period that is not its own.
        if self.cube.timeline.external[list(self.span.outcomes)].any():
            stretch = "the baseline"
        cases = "" if self.parent_withheld else f"{int(self.thresholds.sample.as_cases.cases.sum()):,} "
        lines = [f"On the {cases}cases of {stretch}. Nothing is changed."]
        if not self.has_score:
            lines.append("This monitor has no score, so no threshold can be tried.")
        if not self.has_outcomes:
            lines.append("These cases have no outcomes, so only the numbers flagged can be known.")
        elif self.unseen:
            lines.append("Outcomes are not seen on one side of the decision, so only the numbers flagged can be known.")
        elif cost := self.cube.settings.miss_cost:
            lines.append(f"Costs are in false alarms per case, with a miss costing {cost:.3g}.")
        else:
            lines.append(f"Set `model.miss_cost` to see costs{' and the cheapest threshold' * self.has_score}.")
        if self.cube.care and self.has_outcomes:
            lines.append(
                "Risks are fitted to the cases that were neither flagged nor treated. The rates and costs take "
                "outcomes as they were under today's care, which another threshold would change."
            )
        if self.cube.settings.has_weights:
            lines.append("The figures are weighted, and the numbers flagged are sums of weights.")
        by, where = ColumnNames(self.cube.settings).of(self.attribute), in_segment(self.cube.slices.segment)
        return Passage(f"{self.cube.settings.name}: thresholds by {by}{where}", lines)

    def _table(self, title: str, policy: Array | int | None) -> Passage:
        """The policy is an edge for each subgroup, one for all, or None for today's decisions."""
        slices = self.cube.slices
        edges = np.broadcast_to(NO_EDGE if policy is None else policy, self.rows.shape)
        confusion = self.thresholds.at_or_today(edges)
        table = []
        for place, row in enumerate(self.rows):
            label = slices[row].who
            edge = int(edges[place])
            own = {cell: counts[place] for cell, counts in confusion.items()}
            if self.withheld[place]:
                table.append(self._refused(label, Status.withheld))
            elif edge == NO_EDGE and policy is not None:
                table.append(self._refused(label, Status.no_overlap))
            elif not self.thresholds.sample.cases[place]:
                continue
            elif edge == NO_EDGE:
                table.append(self._row(label, NOTHING, own))
            else:
                risk = float(expit(self.thresholds.risk_log_odds[place, edge]))
                table.append(self._row(label, f"{self.thresholds.bins.edge_score[edge]:.4g}", own, risk))
        if not (slices.is_total[self.rows].any() or self.withheld.all() or self.parent_withheld):
            parent = slices[int(slices.parent[self.rows[0]])]
            together = {cell: counts.sum() for cell, counts in confusion.items()}
            table.append(self._row(parent.who, "", together))
        kept = [place for place, heading in enumerate(_HEADER) if self._can_give(heading)]
        header, *table = ([cells[place] for place in kept] for cells in (_HEADER, *table))
        return Passage(title, [], header, table)

    def _can_give(self, heading: str) -> bool:
        lacks_score = heading in _OF_SCORES and not self.has_score
        lacks_outcomes = heading in _OF_OUTCOMES and (self.unseen or not self.has_outcomes)
        lacks_cost = heading == "Expected cost" and not self.cube.settings.miss_cost
        return not (lacks_score or lacks_outcomes or lacks_cost)

    def _refused(self, label: str, status: Status) -> list[str]:
        """The reason stands in the first column that is shown."""
        cells = [label, status.word] if self.has_score else [label, NOTHING, status.word]
        return cells + [NOTHING] * (len(_HEADER) - len(cells))

    def _row(self, label: str, threshold: str, confusion: Confusion, risk: float = np.nan) -> list[str]:
        cost = self.cube.settings.miss_cost
        flagged = round(float(total(confusion, METRICS["selection_rate"].numerator)))
        figures = {name: float(rates.rate_of(name, confusion)) for name in ("tpr", "fpr", "ppv")}
        figures["risk_at_threshold"] = risk
        figures["expected_cost"] = float(rates.cost_per_case(cost, confusion)) if cost else np.nan
        cells = [shown(name, value) for name, value in figures.items()]
        return [label, threshold, f"{flagged:,}", *cells]

    def at_prevalence(self, prevalence: float) -> Passage:
        if not 0 < prevalence < 1:
            raise InputError("`--prevalence` must be between 0 and 1, such as 0.05.")
        if not self.has_outcomes:
            raise InputError("`--prevalence` needs TPR and FPR, and these cases have no outcomes to give them.")
        is_recut = len(self.cube.scoring.thresholds) > 1
        today = self.thresholds.today_confusion
        imagined = self.thresholds.at_prevalence(prevalence)
        table = []
        for place, row in enumerate(self.rows):
            if self.withheld[place] or self.unseen or (is_recut and self.cube.gate.withholds_curves):
                continue
            cells = [self.cube.slices[row].who]
            for name in _MOVED_BY_PREVALENCE:
                before = shown(name, rates.rate_of(name, today)[place])
                after = shown(name, rates.rate_of(name, imagined)[place])
                cells.append(f"{before} to {after}")
            table.append(cells)
        title = f"At a prevalence of {shown('prevalence', prevalence)}"
        note = "TPR and FPR are held: the cases within each class stay as they are."
        return Passage(title, [note], ["", *_MOVED_BY_PREVALENCE.values()], table)


def default_attribute(cube: Cube) -> str:
    families = cube.slices.families
    return families[0].attribute if families else ALL
