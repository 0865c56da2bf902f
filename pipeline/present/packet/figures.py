"""One version's or one segment's figures over a term, as the tables' own builders give them. Nothing is worded."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ....schemas.metrics import METRICS
from ....schemas.names import ALL, MAIN, Status
from ...alert.limit_check import LimitCheck
from ...alert.limit_figures import bounded_by
from ...cube.cube import Cube
from ...cube.figures import Figures, measure
from ...cube.measures import Measures
from ...cube.slices import Slice
from ...cube.timeline import Windows
from ...privacy.early import EarlyGate
from ...stats.intervals import Figure, difference
from ...system.caching import cached_property
from ...tables.blocks import Block, table_of
from ...tables.drift import baseline_status
from ...tables.early import early_block, expected_rate
from ...tables.metrics import gaps_table, metrics_table
from ...tables.rows import TableRows
from ...tables.score_bands import score_bands_table
from ...tables.segment_gaps import segment_gaps_table
from .term import Term

Row = dict[str, Any]
NOW, BASELINE = "all", "baseline"
RATIO = "observed_expected"


def _rows(table: str, blocks: Iterable[Block]) -> list[Row]:
    return table_of(table, list(blocks)).to_dicts()


def _slice(row: Row) -> Slice:
    return Slice(row["attribute"], row["subgroup"], row["segment"])


class TermFigures:
    def __init__(self, cube: Cube, term: Term, only: str | None = None) -> None:
        """With `only`, of that attribute's subgroups alone."""
        self.cube, self.term, self.only = cube, term, only
        self.timeline = timeline = cube.timeline
        self.span = term.span(timeline)
        self.everyone = cube.slices[cube.slices.whole]
        self._spans = [self.span, timeline.baseline_span]
        has_later = (term.within(timeline) & timeline.after).any()
        self._compared = [term.span(timeline, timeline.after)] if has_later else []
        self._measured = self._with_ratio(measure(cube, Windows(self._spans, self._compared)))

        self._metrics: dict[tuple[Slice, str, str, str], Row] = {}
        self._gaps: dict[tuple[Slice, str, str, str], Row] = {}
        for tier in (cube, *cube.tiers.values()):
            table = TableRows(tier, self._spans, self._compared)
            figures = self._measured.tiers.get(tier.tier, self._measured)
            for name, build, found in (("metrics", metrics_table, self._metrics), ("gaps", gaps_table, self._gaps)):
                rows = _rows(name, build(table, figures))
                found |= {(_slice(row), row["metric"], row["span"], row["tier"]): row for row in rows}

    def _with_ratio(self, figures: Figures) -> Figures:
        """A score that is no probability is expected to mean what it did in the baseline, as in `score_bands`."""
        cube = self.cube
        if cube.scoring.probability or not (cube.scoring.has_score and "prevalence" in figures.metrics):
            return figures
        if (of_baseline := baseline_status(cube, outcomes=True)[cube.slices.whole, 0]) < Status.partial:
            expected = np.full(figures.metrics["prevalence"].value.shape, np.nan)
        else:
            expected = expected_rate(Measures(cube, figures.windows.windows, cube.slices.rows))
        seen = figures.metrics["prevalence"]
        ends = (end / expected for end in (seen.value, seen.lower, seen.upper))
        status = np.full(expected.shape, Status.ok if of_baseline >= Status.partial else Status.no_baseline, np.int8)
        ratio = Figure(*ends, denominator=seen.denominator, status=status)
        return replace(figures, metrics={**figures.metrics, RATIO: ratio})

    def figure(self, one: Slice, metric: str, span: str = NOW, tier: str = MAIN) -> Row:
        return self._metrics[one, metric, span, tier]

    def gap(self, one: Slice, metric: str, span: str = NOW) -> Row | None:
        """None for a total or a reference."""
        return self._gaps.get((one, metric, span, MAIN))

    @cached_property
    def within_segments(self) -> dict[tuple[Slice, str], Row]:
        """For the whole's gaps, by subgroup and metric."""
        rows = _rows("segment_gaps", segment_gaps_table(self.cube, [self.span]))
        return {(_slice(row), row["metric"]): row for row in rows}

    def cases(self, one: Slice) -> int | None:
        return self.figure(one, "selection_rate")["denominator"]

    @cached_property
    def slices(self) -> list[Slice]:
        """Without the subgroups that have no case in the term or in the baseline, and those that are the segment."""
        cases = self.cube.gate.cases[:, [*self.span.scores, *self.timeline.baseline]].sum((1, 2, 3))
        repeated = self.cube.settings.columns.segment if self.everyone.segment != ALL else None
        return [
            one
            for one, n in zip(self.cube.slices, cases, strict=True)
            if ((n and one.attribute != repeated) or one == self.everyone) and self.only in (None, one.attribute)
        ]

    def is_reference(self, one: Slice) -> bool:
        return one != self.everyone and self.gap(one, "selection_rate") is None

    def has_no_cases(self, one: Slice) -> bool:
        """The gate does not hide whether a count is 0."""
        return not self.cube.gate.cases[self.cube.slices.index(one), list(self.span.scores)].any()

    def gives(self, metric: str, tier: str = MAIN) -> bool:
        """Whether the term can have such a figure, though it may be withheld."""
        never = ("not_applicable", "not_observable", "pending", "no_baseline")
        if self.cube.settings.lacks(METRICS[metric]) or metric not in self._measured.metrics:
            return False
        return any(self.figure(one, metric, tier=tier)["status"] not in never for one in self.slices)

    @property
    def overlaps_baseline(self) -> bool:
        return bool(set(self.span.scores) & set(self.timeline.baseline))

    def movement(self, one: Slice, metric: str, tier: str = MAIN) -> int:
        """1 or -1 where the interval of the change since the baseline leaves out 0, and else 0."""
        rows = [self.figure(one, metric, span, tier) for span in (NOW, BASELINE)]
        ends = np.array([[row[end] for end in ("value", "lower", "upper")] for row in rows], float)
        # Ratios to the most favoured may be to different subgroups, and that subgroup's own has no interval.
        if self.overlaps_baseline or METRICS[metric].relative_to:
            return 0
        change = difference(Figure(*ends[0]), Figure(*ends[1]))
        return int(change.lower > 0) - int(change.upper < 0)

    @cached_property
    def limits(self) -> dict[int, list[LimitCheck]]:
        """By the limit's place in the settings. The term is the first span of each check."""
        cube, over = self.cube, (self._spans, self._compared)
        # The tables do not publish that ratio, and so no limit is on it.
        published = {name: one for name, one in self._measured.metrics.items() if cube.applies(METRICS[name])}
        figures = replace(self._measured, metrics=published)
        return {
            number: [LimitCheck(limit, bounded) for bounded in bounded_by(limit, cube, figures, over)]
            for number, limit in enumerate(cube.settings.limit)
            if limit.tier in (MAIN, *cube.tiers)
        }

    def bands(self) -> list[Row]:
        """Everyone's."""
        if not self.cube.bands:
            return []
        rows = _rows("score_bands", score_bands_table(self.cube, self._spans))
        return [row for row in rows if row["span"] == NOW and _slice(row) == self.everyone]

    def early(self) -> dict[int, dict[Slice, Row]]:
        """Of the whole, by days."""
        gate, found = EarlyGate(self.cube), {}
        for days, read in self.cube.early.items():
            block = early_block(read, days, gate, [self.term.span(read.timeline), read.timeline.baseline_span])
            found[days] = {_slice(row): row for row in _rows("early", [block]) if row["span"] == NOW}
        return found
