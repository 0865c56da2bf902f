"""From arrays by [slice, window] to rows of a published table, each with its status."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ...schemas.metrics import Metric
from ...schemas.names import SPANS, Status
from ...schemas.periods import day_number
from ..cube.completeness import is_incomplete, is_not_followed
from ..cube.cube import Cube
from ..cube.timeline import Span, Windows
from ..stats.arrays import Array
from ..system.caching import cached_property
from .blocks import Block, Words


def status_names(status: Array) -> Words:
    return Words(tuple(one.word for one in Status), status)


def where(condition: Any, status: Status) -> Array:
    return np.where(condition, np.int8(status), np.int8(Status.ok))


def first_of(*statuses: Array) -> Array:
    """The status that applies first."""
    result = statuses[0]
    for status in statuses[1:]:
        result = np.minimum(result, status)
    return result


class TableRows:
    """The rows of some spans, for every slice of one version."""

    def __init__(self, cube: Cube, spans: Iterable[Span], also: Iterable[Span] = ()) -> None:
        """The windows of the spans in `also` are measured too, but get no rows."""
        self.cube, self.windows = cube, Windows(spans, also)
        self.shape = (len(cube.slices), len(self.windows.spans))
        self._of = {outcomes: self.windows.of(outcomes) for outcomes in (False, True)}

    def by_span(self, values: Array, outcomes: bool) -> Array:
        """From [slice, window, ...], or one value for all windows, to [slice, span, ...]."""
        return values if values.shape[1] == 1 else values[:, self._of[outcomes]]

    @cached_property
    def _statuses(self) -> dict[bool, Array]:
        cube, windows = self.cube, self.windows
        uncounted = ~cube.counted @ cube.timeline.weights(windows.windows).T > 0
        not_followed = is_not_followed(cube, windows.windows)
        withheld = {outcomes: cube.gate.withholds(windows.windows, outcomes) for outcomes in (False, True)}
        # Such a slice has no figure to withhold, and `too_few` would hide why.
        withheld[True] = withheld[True] & ~(not_followed & cube.gate.shows_loss(windows.windows))
        return {
            outcomes: first_of(
                windows.status(outcomes)[None, :],
                where(self.by_span(uncounted, outcomes), Status.no_data),
                where(self.by_span(withheld[outcomes], outcomes), Status.withheld),
                where(outcomes and self.by_span(not_followed, True), Status.not_followed),
            )
            for outcomes in (False, True)
        }

    def status(self, outcomes: bool) -> Array:
        """By [slice, span], what holds for every figure of that kind."""
        return self._statuses[outcomes]

    @cached_property
    def _incomplete(self) -> Array:
        return where(self.by_span(is_incomplete(self.cube, self.windows.windows), True), Status.incomplete)

    def caution(self, outcomes: bool) -> Array:
        """By [slice, span], what is said of a figure that is shown, where missing outcomes could overturn it."""
        return self._incomplete if outcomes else where(np.zeros(self.shape, bool), Status.incomplete)

    @cached_property
    def _unseen(self) -> dict[str, Array]:
        sides = self.cube.unseen_by_period
        return {
            side: np.array([any(sides[p] == side for p in span.outcomes) for span in self.windows.spans], bool)
            for side in ("flagged", "unflagged")
        }

    @property
    def observed_only(self) -> Array:
        return self._unseen["flagged"] | self._unseen["unflagged"]

    def metric_status(self, metric: Metric) -> Array:
        needs = {"both": self.observed_only, **self._unseen}.get(metric.needs, False)
        return first_of(self.status(metric.outcomes), where(needs, Status.not_observable))

    @cached_property
    def thresholds(self) -> dict[bool, Array]:
        timeline, spans = self.cube.timeline, self.windows.spans
        by_window = [timeline.threshold(window) for window in self.windows.windows]
        empty = [None if span.scores else self.cube.scoring.threshold_on(span.period) for span in spans]
        return {
            outcomes: np.array([by_window[w] if spans[n].scores else empty[n] for n, w in enumerate(of)], float)
            for outcomes, of in self._of.items()
        }

    @cached_property
    def _keys(self) -> dict[bool, dict[str, Any]]:
        spans = self.windows.spans
        keys = {
            "model": self.cube.settings.name,
            "version": self.cube.version,
            "span": Words(SPANS, np.array([SPANS.index(span.span) for span in spans], int)),
            "period": np.array([day_number(span.period) for span in spans], int),
            "first_period": np.array([day_number(span.first_period) for span in spans], int),
        }
        return {
            outcomes: keys | {"periods_used": np.array([len(s.outcomes if outcomes else s.scores) for s in spans])}
            for outcomes in (False, True)
        }

    @cached_property
    def _slice_names(self) -> list[tuple[str, ...]]:
        return list(zip(*self.cube.slices, strict=True))

    def subgroups(self, rows: Array) -> Words:
        return Words(self._slice_names[1], rows[:, None])

    def block(
        self,
        outcomes: bool,
        status: Array,
        figures: Mapping[str, Array | None],
        facts: Mapping[str, Any] | None = None,
        rows: Array | None = None,
    ) -> Block:
        """One row for each of the slices `rows` and each span, from arrays by [row, span].

        `figures` are null unless the status shows them. `facts` are given whatever the status.
        """
        rows = np.arange(self.shape[0]) if rows is None else rows
        shown = np.broadcast_to(status >= Status.partial, (rows.size, self.shape[1]))
        keys = {"attribute": Words(self._slice_names[0], rows[:, None]), "subgroup": self.subgroups(rows)}
        keys["segment"] = Words(self._slice_names[2], rows[:, None])
        return Block(shown, figures, {**self._keys[outcomes], **keys, **(facts or {}), "status": status_names(status)})
