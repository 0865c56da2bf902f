"""From arrays by [slice, window] to rows of a published table, each with its status."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ...schemas.metrics import Metric
from ...schemas.names import STATUSES, Status
from ..arrays import Array
from .cube import Cube
from .privacy import withheld
from .timeline import Span, Windows

_STATUS_NAMES = pl.Series(STATUSES)


def status_names(status: Array) -> pl.Series:
    return _STATUS_NAMES.gather(status.ravel().astype(np.uint32))


def where(condition: Any, status: Status) -> Array:
    return np.where(condition, np.int8(status), np.int8(Status.ok))


def first_of(*statuses: Array) -> Array:
    """The status that applies first."""
    result = statuses[0]
    for status in statuses[1:]:
        result = np.minimum(result, status)
    return result


class Layout:
    """The rows of some spans, for every slice of one version."""

    def __init__(self, cube: Cube, spans: Iterable[Span]) -> None:
        self.cube, self.windows = cube, Windows(spans)
        self.shape = (len(cube.slices), len(self.windows.spans))
        self._of = {outcomes: self.windows.of(outcomes) for outcomes in (False, True)}
        self._keys: dict[tuple[bool, bytes], pl.DataFrame] = {}

    def by_span(self, values: Array, outcomes: bool) -> Array:
        """From [slice, window, ...], or one value for all windows, to [slice, span, ...]."""
        return values if values.shape[1] == 1 else values[:, self._of[outcomes]]

    @cached_property
    def _statuses(self) -> dict[bool, Array]:
        cube, windows = self.cube, self.windows
        uncounted = ~cube.counted @ cube.timeline.weights(windows.windows).T > 0
        small = dict(zip((False, True), withheld(cube, windows.windows), strict=True))
        return {
            outcomes: first_of(
                windows.status(outcomes)[None, :],
                where(self.by_span(uncounted, outcomes), Status.no_data),
                where(self.by_span(small[outcomes], outcomes), Status.too_few),
            )
            for outcomes in (False, True)
        }

    def status(self, outcomes: bool) -> Array:
        """By [slice, span], what holds for every figure of that kind."""
        return self._statuses[outcomes]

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
        line, spans = self.cube.timeline, self.windows.spans
        by_window = [line.threshold(window) for window in self.windows.windows]
        empty = [None if span.scores else self.cube.scoring.threshold_on(span.period) for span in spans]
        return {
            outcomes: np.array([by_window[w] if spans[n].scores else empty[n] for n, w in enumerate(of)], float)
            for outcomes, of in self._of.items()
        }

    def keys(self, outcomes: bool, rows: Array) -> pl.DataFrame:
        """Built once and shared, without a copy, by all the blocks of a table."""
        if (outcomes, rows.tobytes()) not in self._keys:
            cube, spans = self.cube, self.windows.spans
            slices = pl.DataFrame(
                [cube.slices[row] for row in rows],
                schema=dict.fromkeys(("attribute", "subgroup"), pl.String),
                orient="row",
            )
            periods = pl.DataFrame(
                [(s.period, s.span, s.first_period, len(s.outcomes if outcomes else s.scores)) for s in spans],
                schema={
                    "period": pl.Date,
                    "span": pl.String,
                    "first_period": pl.Date,
                    "periods_used": pl.Int64,
                },
                orient="row",
            )
            keys = slices.join(periods, how="cross", maintain_order="left_right").rechunk()
            self._keys[outcomes, rows.tobytes()] = keys.with_columns(
                model=pl.lit(cube.settings.name), version=pl.lit(cube.version)
            )
        return self._keys[outcomes, rows.tobytes()]

    def block(
        self,
        outcomes: bool,
        status: Array,
        figures: Mapping[str, Array | None],
        facts: Mapping[str, Any] | None = None,
        rows: Array | None = None,
    ) -> pl.DataFrame:
        """One row for each of the slices `rows` and each span, from arrays by [row, span].

        `figures` are null unless the status shows them. `facts` are given whatever the status.
        """
        rows = np.arange(self.shape[0]) if rows is None else rows
        keys, shown = self.keys(outcomes, rows), status >= Status.partial

        def flat(values: Array) -> Array:
            return np.broadcast_to(values, (rows.size, self.shape[1])).ravel()

        def column(name: str, values: Any) -> pl.Series:
            if isinstance(values, pl.Series):
                return values.alias(name)
            if not isinstance(values, np.ndarray):
                return pl.Series(name, [values]).new_from_index(0, keys.height)
            return pl.Series(name, flat(values), nan_to_null=True)

        columns = [column(name, values) for name, values in (facts or {}).items()]
        for name, values in figures.items():
            columns.append(
                column(name, None if values is None else np.where(shown & np.isfinite(values), values, np.nan))
            )
        return keys.hstack([*columns, status_names(flat(status)).alias("status")])
