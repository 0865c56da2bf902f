"""The `metrics`, `gaps`, `coverage` and `version_costs` tables."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from ...schemas.metrics import METRICS, Metric
from ...schemas.names import Status
from ..cube.cube import Cube
from ..cube.figures import Figures
from ..stats.arrays import UNKNOWN, Array
from ..stats.intervals import Figure, difference, ratio
from ..stats.rates import expected_cost
from .blocks import Block
from .rows import TableRows, first_of, status_names, where


def spread_out(layout: TableRows, metric: Metric, figure: Figure | None) -> tuple[Figure, Array]:
    """A figure by [slice, span], and its status."""
    if figure is None:
        nothing = np.full(layout.shape, np.nan)
        return Figure(nothing, nothing, nothing), first_of(
            layout.status(metric.outcomes), where(True, Status.not_applicable)
        )
    figure = figure[:, layout.windows.of(metric.outcomes)]
    own = where(True, Status.ok) if figure.status is None else figure.status
    undefined = where(~np.isfinite(figure.value) & (own == Status.ok), Status.undefined)
    return figure, first_of(layout.metric_status(metric), own, undefined)


def _facts(layout: TableRows, metric: Metric) -> dict[str, object]:
    observed_only = layout.observed_only & metric.outcomes
    return {
        "metric": metric.name,
        "threshold": layout.thresholds[metric.outcomes],
        "observed_only": observed_only,
    }


def metrics_table(layout: TableRows, figures: Figures) -> Iterator[Block]:
    for metric in METRICS.values():
        figure, status = spread_out(layout, metric, figures.metrics.get(metric.name))
        columns = {name: getattr(figure, name) for name in ("value", "lower", "upper", "numerator", "denominator")}
        yield layout.block(metric.outcomes, status, columns, _facts(layout, metric))


def gaps_table(layout: TableRows, figures: Figures) -> Iterator[Block]:
    cube = layout.cube
    rows, reference = np.flatnonzero(cube.slices.has_reference), cube.slices.reference
    for metric in METRICS.values():
        figure, status = spread_out(layout, metric, figures.metrics.get(metric.name))
        status = first_of(status, status[reference])
        gap, relative = difference(figure, figure[reference]), ratio(figure, figure[reference])
        part, part_status = spread_out(layout, metric, figures.from_model.get(metric.adjusts or metric.name))
        if metric.adjusts:
            # Both adjusted rates rest on the reference's cases, so they are not independent.
            gap, level = part, figure.value[reference]
            relative = Figure(*(np.maximum(1 + end / level, 0) for end in (gap.value, gap.lower, gap.upper)))
            part, part_status = spread_out(layout, metric, None)
        part_status = first_of(status, part_status)
        split = np.where(part_status >= Status.partial, 1, np.nan)
        scale = np.nan if metric.unit == "signed" or (metric.unit == "score" and cube.scoring.low < 0) else 1
        columns = {
            "difference": gap.value,
            "lower": gap.lower,
            "upper": gap.upper,
            "ratio": relative.value * scale,
            "ratio_lower": relative.lower * scale,
            "ratio_upper": relative.upper * scale,
            "from_risk_profile": (gap.value - part.value) * split,
            "from_model": part.value * split,
            "from_model_lower": part.lower * split,
            "from_model_upper": part.upper * split,
        }
        facts = {
            **_facts(layout, metric),
            "reference": layout.subgroups(reference[rows]),
            "adjustment_status": status_names(part_status[rows]),
        }
        yield layout.block(metric.outcomes, status[rows], {k: v[rows] for k, v in columns.items()}, facts, rows)


def coverage_table(cube: Cube) -> Block:
    line = cube.timeline
    layout = TableRows(cube, [span for span in line.spans if span.span == "period"])
    real = np.flatnonzero(~line.external)
    cases, unscored = cube.periods.cases[:, real], cube.unscored[:, real]
    unknown = cube.periods.classes[:, real, UNKNOWN]
    hidden = cube.gate.withholds_unscored(cube.unscored)[:, real]
    figures = {
        "cases": cases,
        "outcome_coverage": np.where(line.final[real], 1 - unknown / cases, np.nan),
        "no_score_rate": np.where(hidden, np.nan, unscored / (cases + unscored)),
    }
    retained = np.array([line.starts[p] in line.ledger.retained for p in real], bool)
    return layout.block(False, layout.status(False), figures, {"final": line.final[real], "retained": retained})


def version_costs(cubes: list[Cube]) -> Iterator[dict[str, object]]:
    """Each pair of versions, over all the final periods in which both ran.

    The interval takes their cases as independent, so it is too wide where both scored the same ones.
    """
    for earlier, later in combinations(cubes, 2):
        cost, pair = earlier.settings.miss_cost, (later, earlier)
        final = [
            {c.timeline.starts[p]: p for p in c.timeline.window(c.timeline.final & ~c.timeline.external)} for c in pair
        ]
        shared = sorted(final[0].keys() & final[1].keys())
        windows = [[tuple(places[start] for start in shared)] for places in final]
        if not (shared and cost) or any(
            c.unseen_by_period[p] for c, w in zip(pair, windows, strict=True) for p in w[0]
        ):
            continue
        costs = [expected_cost(c.sample(w).confusion, cost) for c, w in zip(pair, windows, strict=True)]
        hidden = [c.gate.withholds(w, outcomes=True) for c, w in zip(pair, windows, strict=True)]
        places = {one: row for row, one in enumerate(earlier.slices)}
        for row, one in enumerate(later.slices):
            if (other := places.get(one)) is None or hidden[0][row, 0] or hidden[1][other, 0]:
                continue
            gap = difference(costs[0][row, 0], costs[1][other, 0])
            if np.isfinite(gap.value):
                names = {
                    "model": later.settings.name,
                    "version": later.version,
                    "other_version": earlier.version,
                }
                ends = {"difference": float(gap.value), "lower": float(gap.lower), "upper": float(gap.upper)}
                yield {**names, "period": shared[-1], **one._asdict(), **ends}
