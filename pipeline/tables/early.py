"""The `early` table."""

from collections.abc import Iterator

import numpy as np

from ...schemas.metrics import METRICS
from ...schemas.names import Status
from ..cube.cube import Cube
from ..cube.figures import in_chunks
from ..cube.measures import Measures
from ..cube.timeline import Span
from ..privacy.early import EarlyGate
from ..stats.arrays import Array
from ..stats.intervals import Figure, concatenated, difference
from .blocks import Block
from .rows import TableRows, first_of, status_names, where


def early_table(whole: Cube) -> Iterator[Block]:
    """A block for each age, of the whole and of each segment."""
    gate = EarlyGate(whole)
    for days, read in whole.early.items():
        for part in read.parts:
            yield early_block(part, days, gate, part.timeline.spans)


def early_block(read: Cube, days: int, gate: EarlyGate, spans: list[Span]) -> Block:
    """Its arrays are by [slice, span]. The baseline is among the spans."""
    timeline, table = read.timeline, TableRows(read, spans)
    windows = table.windows.windows

    def in_chunk(rows: Array) -> tuple[Figure, Array]:
        measures = Measures(read, windows, rows)
        rates = expected_rate(measures) if read.scoring.has_score else np.full(measures.known.shape, np.nan)
        return measures.figure(METRICS["prevalence"]), rates

    prevalences, expected_rates = zip(*in_chunks(read, len(windows), in_chunk), strict=True)
    now = concatenated(list(prevalences))[:, table.windows.of(outcomes=True)]
    status = first_of(
        table.status(outcomes=True),
        where(table.by_span(gate.withholds(read, windows), True), Status.withheld),
        where(np.isnan(now.value), Status.undefined),
        table.caution(outcomes=True),
    )

    baseline = spans.index(timeline.baseline_span)
    of_baseline = status[:, [baseline]]
    base_status = np.where(of_baseline <= Status.no_data, Status.no_baseline, of_baseline)
    is_compared = (base_status >= Status.partial) & (np.arange(len(spans)) != baseline)
    base = now[:, [baseline]]
    change = difference(now, base)

    is_calibrated = status[read.slices.whole, baseline] >= Status.partial
    expected = np.where(is_calibrated, table.by_span(np.concatenate(expected_rates), True), np.nan)
    figures = {
        "outcomes": now.denominator,
        "positives": now.numerator,
        **_ends("prevalence", "", now, np.array(True)),
        "baseline_prevalence": np.where(base_status >= Status.partial, base.value, np.nan),
        **_ends("difference", "difference_", change, is_compared),
        "expected_rate": expected,
        "observed_expected": now.value / expected,
        "ratio_lower": now.lower / expected,
        "ratio_upper": now.upper / expected,
    }
    facts = {"days": days, "observed_only": table.observed_only, "baseline_status": status_names(base_status)}
    return table.block(True, status, figures, facts)


def expected_rate(measures: Measures) -> Array:
    """By [slice, window]: the mean of what the cases' scores stood for, at this age, in the baseline."""
    return np.minimum(measures.sample.known @ measures.cube.baseline_risk / measures.known, 1)


def _ends(name: str, prefix: str, figure: Figure, given: Array) -> dict[str, Array]:
    ends = {name: figure.value, f"{prefix}lower": figure.lower, f"{prefix}upper": figure.upper}
    return {column: np.where(given, values, np.nan) for column, values in ends.items()}
