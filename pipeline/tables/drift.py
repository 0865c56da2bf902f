"""The `drift`, `attribution`, `strata` and `estimates` tables."""

from collections.abc import Iterator

import numpy as np

from ...schemas.frames import Tables
from ...schemas.metrics import METRICS
from ...schemas.names import Status
from ..cube.comparison import Comparison, Stratified
from ..cube.cube import Cube
from ..cube.figures import Figures, in_chunks
from ..stats import rates
from ..stats.arrays import UNKNOWN, Array, sum_last_axis
from ..stats.causes import VERDICTS
from ..stats.effects import psi, wasserstein
from ..stats.estimates import SCORE_DRIFTS
from ..stats.intervals import Figure
from ..stats.moves import details
from ..stats.sample import CELLS, total
from ..system.caching import cached_property
from .blocks import Block, Words, stacked, tables_of
from .rows import TableRows, first_of, where


def baseline_status(cube: Cube, outcomes: bool) -> Array:
    """By [slice, 1]: whether the slice's baseline can be compared with, and shown."""
    timeline = cube.timeline
    classes = cube.periods.classes[:, list(timeline.baseline)].sum(1)
    ready = timeline.baseline_final if outcomes else timeline.baseline_ended
    present = ((classes[:, :UNKNOWN] if outcomes else classes).sum(1) > 0) & cube.counted[
        :, list(timeline.baseline)
    ].all(1)
    small = cube.gate.withholds([timeline.baseline], outcomes) & ready
    return first_of(
        where(small, Status.withheld),
        where(~(present & ready), Status.no_baseline)[:, None],
        where(outcomes and not cube.settings.baseline_has_outcomes, Status.not_applicable),
    )


def explanation_tables(cube: Cube, figures: Figures) -> Tables:
    table = TableRows(cube, cube.timeline.compared_spans)
    if not table.windows.spans:
        return Tables()
    parts = in_chunks(cube, len(table.windows.windows), lambda rows: _Explanation(table, rows, figures).tables())
    return stacked(parts)


class _Explanation:
    def __init__(self, table: TableRows, rows: Array, figures: Figures) -> None:
        self.cube, self.table, self.rows, self.figures = table.cube, table, rows, figures
        self.comparison = Comparison(self.cube, table.windows.windows, rows)
        self.baseline = {outcomes: baseline_status(self.cube, outcomes)[rows] for outcomes in (False, True)}

    def tables(self) -> Tables:
        blocks = {
            "drift": [self._drift()],
            "attribution": self._attribution(),
            "strata": [block for strata in self.comparison.strata for block in self._strata(strata)],
            "estimates": self._estimates(),
        }
        return tables_of(blocks)

    def _status(self, outcomes: bool) -> Array:
        now = self.comparison.now
        empty = self.table.by_span(sum_last_axis(now.known) if outcomes else now.cases, outcomes) == 0
        return first_of(self.table.status(outcomes)[self.rows], where(empty, Status.undefined), self.baseline[outcomes])

    @cached_property
    def _statuses(self) -> dict[bool, Array]:
        return {outcomes: self._status(outcomes) for outcomes in (False, True)}

    def _members(self, strata: Stratified | None = None) -> Array:
        """Which of the rows a split is of."""
        return np.searchsorted(self.rows, strata.rows if strata else self.rows)

    def _figure_block(
        self,
        outcomes: bool,
        status: Array,
        name: str,
        figure: Figure,
        facts: dict[str, object],
        members: Array,
    ) -> Block:
        value, lower, upper = (
            self.table.by_span(part, outcomes) for part in (figure.value, figure.lower, figure.upper)
        )
        status = status[members]
        status = first_of(status, where(~np.isfinite(value) & (status != Status.no_baseline), Status.undefined))
        return self.table.block(
            outcomes, status, {name: value, "lower": lower, "upper": upper}, facts, self.rows[members]
        )

    def _drift(self) -> Block:
        comparison, table, scoring = self.comparison, self.table, self.cube.scoring
        base, now, bin_score = comparison.base, comparison.now, self.cube.axis.coarse.score
        of_outcomes = {
            "p_value": comparison.finding.p_value,
            "observed_expected_change": (rates.observed_expected(now).value - rates.observed_expected(base).value)
            * (1 if scoring.probability and self.cube.unseen is None else np.nan),
        }
        for kind in ("positives", "negatives"):
            pair = getattr(base, kind), getattr(now, kind)
            of_outcomes |= {f"psi_{kind}": psi(*pair), f"wasserstein_{kind}": wasserstein(*pair, bin_score)}
        classes_known = (self.baseline[True] == Status.ok) & (self.cube.unseen is None)
        drift, p_value = comparison.estimates.score_drift(classes_known)
        of_scores = {
            "score_p_value": p_value,
            "psi": psi(base.scores, now.scores),
            "wasserstein": wasserstein(base.scores, now.scores, bin_score),
        }
        # But for the change in prevalence, all of this rests on the scores.
        shown = {
            outcomes: (status >= Status.partial) & scoring.has_score for outcomes, status in self._statuses.items()
        }

        def words(choices: list[str], index: Array, outcomes: bool) -> Words:
            return Words((*choices, None), np.where(shown[outcomes], table.by_span(index, outcomes), len(choices)))

        facts = {
            name: np.where(shown[False], table.by_span(values, False), np.nan) for name, values in of_scores.items()
        }
        facts |= {
            "cause": words([cause for cause, _ in VERDICTS], comparison.finding.verdict, True),
            "detail": words(*details(comparison.finding.verdict, comparison.moves), True),
            "score_drift": words(list(SCORE_DRIFTS), drift, False),
            "observed_only": table.observed_only,
        }
        figures = {
            name: np.where(shown[True], table.by_span(values, True), np.nan) for name, values in of_outcomes.items()
        }
        prevalence_change = rates.rate_of("prevalence", now.confusion) - rates.rate_of("prevalence", base.confusion)
        figures["prevalence_change"] = table.by_span(prevalence_change, True)
        return table.block(
            True, first_of(self._statuses[True], table.caution(True)[self.rows]), figures, facts, self.rows
        )

    def _auc_change(self) -> Array:
        if "auc" not in self.figures.metrics:
            return np.full((self.rows.size, len(self.table.windows.windows)), np.nan)
        windows = [self.cube.timeline.baseline, *self.table.windows.windows]
        auc = self.figures.metrics["auc"].value[self.rows][:, [self.figures.windows.place[w] for w in windows]]
        return auc[:, 1:] - auc[:, :1]

    def _attribution(self) -> Iterator[Block]:
        table = self.table
        some_unknown = self.cube.periods.classes[:, self.cube.timeline.final, UNKNOWN].any()
        for split in self.comparison.splits(self._auc_change()):
            metric, strata = METRICS[split.metric], split.strata
            outcomes = metric.outcomes or strata is None
            # The class and risk lenses rest on both sides of the threshold, whatever the metric.
            seen = table.metric_status(metric if strata else METRICS["tpr"])[self.rows]
            status = first_of(self._statuses[outcomes], np.where(seen == Status.not_observable, seen, Status.ok))
            if strata:
                status = first_of(status, where(~table.by_span(strata.counted[None], outcomes), Status.no_data))
                status = first_of(status, where(self._rests_on_withheld(strata, outcomes), Status.withheld))
            for factor, part in split.parts.items():
                if factor == "unknown_outcomes" and not some_unknown:
                    continue
                column = strata and strata.column
                facts = {
                    "metric": metric.name,
                    "lens": split.lens,
                    "stratified_by": column,
                    "factor": f"{column}: {factor}" if column else factor,
                }
                yield self._figure_block(outcomes, status, "contribution", part, facts, self._members(strata))

    def _rests_on_withheld(self, strata: Stratified, outcomes: bool) -> Array:
        """By span. With the subgroups that are shown, a split by subgroup would give away those that are not."""
        return self.table.by_span(self.comparison.has_withheld_subgroup(strata, outcomes)[None], outcomes)

    def _strata(self, strata: Stratified) -> Iterator[Block]:
        members, table = self._members(strata), self.table
        base, now = (table.by_span(total(side, tuple(CELLS)), False) for side in (strata.base, strata.now))
        small = table.by_span(self.comparison.withheld_strata(strata), False)
        status = first_of(
            self._statuses[False][members],
            where(~table.by_span(strata.counted[None], False), Status.no_data),
        )
        for k, name in enumerate(strata.names):
            shares = {"baseline_share": base[..., k] / sum_last_axis(base), "share": now[..., k] / sum_last_axis(now)}
            facts = {"stratified_by": strata.column, "stratum": name}
            yield table.block(
                False, first_of(status, where(small[..., k], Status.withheld)), shares, facts, self.rows[members]
            )

    def _estimates(self) -> Iterator[Block]:
        estimates = self.comparison.estimates
        status = first_of(
            self._statuses[False],
            self.baseline[True],
            where(self.cube.unseen is not None, Status.not_observable),
            where(not self.cube.scoring.has_score, Status.not_applicable),
        )
        for assumption, figures in (
            ("same_calibration", estimates.same_calibration()),
            ("same_classes", estimates.same_classes()),
        ):
            for name, figure in figures.items():
                yield self._figure_block(
                    False,
                    status,
                    "value",
                    figure,
                    {"metric": name, "assumption": assumption},
                    self._members(),
                )
