"""The `curves` table: every rate at every bin edge."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...schemas.metrics import ADJUSTED, METRICS, RATES
from ...schemas.names import SPAN_LENGTHS, Status
from ...schemas.scoring import Scoring
from ..cube.cube import Cube
from ..cube.figures import in_chunks
from ..cube.measures import Measures
from ..cube.timeline import Span, Timeline, Window
from ..stats import rates
from ..stats.arrays import Array, from_edge
from ..stats.sample import Confusion, confusion_of
from .blocks import Block
from .rows import TableRows, first_of, where

# The grid puts a score at the end of its range about 1e-100 inside it.
_AT_THE_END = 1e-90


def at_every_edge(hist: Array) -> Confusion:
    """From [..., class, bin], the confusion counts by [..., edge] if the bins from that edge up are flagged."""
    flagged = from_edge(hist).swapaxes(-1, -2)
    return confusion_of(flagged[..., :1, :], flagged)


def recent_span(timeline: Timeline, name: str) -> Span | None:
    """The span of one kind that ends at the latest final period or, without outcomes, the latest complete one."""
    settled = timeline.window(timeline.settled & ~timeline.external)
    return timeline.span(name, settled[-1], ~timeline.external) if settled else None


def main_spans(timeline: Timeline) -> list[Span]:
    """The spans up to the latest final period, `all` and the baseline."""
    recent = [span for name in SPAN_LENGTHS if (span := recent_span(timeline, name))]
    return recent + [span for span in timeline.spans if span.span not in SPAN_LENGTHS]


def curves_table(cube: Cube) -> Iterator[Block]:
    if cube.gate.withholds_curves or not cube.scoring.has_score:
        return
    cube = cube.split_at_cut_off
    spans = main_spans(cube.timeline)
    windows = [span.outcomes for span in spans]
    edges = _distinct(cube.axis.coarse.edge_score, cube.scoring)
    chunks = in_chunks(cube, len(spans) * edges.size, lambda chunk: _curves(cube, chunk, windows))
    table = TableRows(cube, [span for span in spans for _ in edges])
    unknowable = table.observed_only | (table.status(True) < Status.partial)
    columns = {}
    for name in chunks[0]:
        values = np.concatenate([chunk[name] for chunk in chunks]).reshape(table.shape)
        needs_outcomes = name not in METRICS or METRICS[name].outcomes
        columns[name] = np.where(unknowable & needs_outcomes, np.nan, values)
    in_force = np.zeros((len(spans), edges.size), bool)
    if cube.scoring.schedule:
        in_force[np.arange(len(spans)), cube.axis.coarse.cuts[cube.cuts(windows)]] = True
    # Without outcomes, the selection rate is the one curve.
    outcomes = cube.timeline.has_outcomes
    status = first_of(table.status(outcomes), where(np.isnan(columns["selection_rate"]), Status.undefined))
    yield table.block(
        outcomes, status, columns, {"threshold": np.tile(edges, len(spans)), "in_force": in_force.ravel()}
    )


def _distinct(edges: Array, scoring: Scoring) -> Array:
    """Edges beside an end of the range round to it. Move them by a last digit, so that each flags its own cases."""
    turned = scoring.sign * np.where(np.abs(edges - scoring.low) < _AT_THE_END, scoring.low, edges)
    safest, riskiest = sorted((scoring.sign * scoring.low, scoring.sign * scoring.high))
    if scoring.inclusive:
        if turned[-1] == riskiest:
            turned[-1] = np.nextafter(riskiest, np.inf)
        for k in range(1, turned.size):
            turned[k] = max(turned[k], np.nextafter(turned[k - 1], np.inf))
    else:
        if turned[0] == safest:
            turned[0] = np.nextafter(safest, -np.inf)
        for k in reversed(range(turned.size - 1)):
            turned[k] = min(turned[k], np.nextafter(turned[k + 1], -np.inf))
    return scoring.sign * turned


def _curves(cube: Cube, chunk: Array, windows: list[Window]) -> dict[str, Array]:
    """By column, then by [slice, window, edge]."""
    rows, own = cube.slices.with_references(chunk)
    measures = Measures(cube, windows, rows)
    columns = _rate_curves(cube, at_every_edge(measures.sample.hist)) | _risk_curves(measures)
    return {name: values[own] for name, values in columns.items()}


def _rate_curves(cube: Cube, confusion: Confusion) -> dict[str, Array]:
    columns = {name: rates.rate_of(name, confusion) for name in RATES}
    prevalence = columns.pop("prevalence")
    columns["expected_cost"] = rates.cost_per_case(cube.settings.miss_cost or np.nan, confusion)
    # A decision curve judges each threshold at the cost of a miss that would make it the best.
    thresholds = cube.axis.coarse.edge_score
    implied_cost = (cube.scoring.certainty - thresholds) / thresholds
    implied_cost = np.where(cube.scoring.probability & (implied_cost > 0), implied_cost, np.nan)
    columns["net_benefit"] = rates.net_benefit(confusion, implied_cost).value
    columns["net_benefit_flag_all"] = prevalence - (1 - prevalence) / implied_cost
    return columns


def _risk_curves(measures: Measures) -> dict[str, Array]:
    estimator, edge_z = measures.cube.settings.adjustment.estimator, measures.cube.axis.coarse.edge_z
    calibration = measures.calibration_for(estimator).take(np.s_[:, :, None])
    risk = calibration.risk_at(edge_z)
    if measures.cube.care:
        withheld = measures.cube.gate.withholds_untouched(measures.windows)[measures.rows, :, None]
        risk = replace(risk, status=np.where(withheld, np.int8(Status.withheld), risk.status))
    figure = risk.figure
    ends = {"risk": figure.value, "risk_lower": figure.lower, "risk_upper": figure.upper}
    columns = {name: np.where(risk.status == Status.ok, end, np.nan) for name, end in ends.items()}
    adjustment = measures.adjust(estimator, calibration, risk, edge_z)
    for name in ADJUSTED:
        value = np.clip(adjustment.reference[name] + adjustment.from_model[name].value, 0, 1)
        columns[f"adjusted_{name}"] = np.where(adjustment.status == Status.ok, value, np.nan)
    return columns
