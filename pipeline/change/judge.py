"""One change's verdicts, for the whole or one segment. Arrays are by [slice, 1, metric]."""

from dataclasses import dataclass, replace

import numpy as np

from ...schemas.change import RecordedChange
from ...schemas.metrics import JUDGED_AFTER_A_CHANGE, METRICS, UNTOUCHED_RATIO, Metric
from ...schemas.names import MOST_AFTER_A_CHANGE, Status
from ..alert.watch import usual_tolerance
from ..cube.cube import Cube
from ..cube.figures import Figures
from ..cube.measures import Measures
from ..cube.timeline import Span
from ..stats import before_after
from ..stats.arrays import Array
from ..stats.before_after import Reading, Verdict, change_between, has_moved, verdict_of, way_to_one
from ..stats.intervals import Figure
from ..system.caching import cached_property
from ..tables.metrics import spread_out
from ..tables.rows import TableRows, first_of
from .sides import Past, Side
from .usual import Usual, aligned, stacked

# The chance that a change which did nothing is ever said to have moved anything.
_ALPHA = 0.05
# Each run looks again. Twelve looks at a growing window, against one fixed window, err about as often as this many
# separate ones would. The study of changes measures the result.
_SEPARATE_LOOKS = 3
# For a figure that is no fraction, the smallest change that matters is this share of it. A round figure, which the
# docs state.
_RELATIVE_TOLERANCE = 0.05
_GOOD_WAYS = {
    **dict.fromkeys(("tpr", "ppv", "npv", "accuracy", "auc", "gini", "ks", "average_precision", "net_benefit"), 1),
    **dict.fromkeys(("fpr", "brier", "expected_cost", "number_needed_to_evaluate"), -1),
}
_BEST_AT_ONE = ("observed_expected", UNTOUCHED_RATIO)


def judged_metrics(change: RecordedChange, *cubes: Cube) -> list[Metric]:
    """Those that both sides can have."""
    metrics = [METRICS[name] for name in dict.fromkeys((*JUDGED_AFTER_A_CHANGE, *change.metrics))]
    return [
        metric
        for metric in metrics
        if all(cube.applies(metric) and not (cube.settings.lacks(metric) or cube.cannot_see(metric)) for cube in cubes)
    ]


@dataclass(frozen=True)
class Seen:
    """One side's figures, which are NaN unless their status shows them."""

    reading: Reading
    status: Array


class Judgement:
    """`share` is each slice's part of the chance of a false verdict."""

    def __init__(
        self, change: RecordedChange, old: Past, new: Past, figures: dict[Past, Figures], share: float
    ) -> None:
        self.change, self.slices = change, old.cube.slices
        self.sides = old.before(change), new.after(change)
        self.metrics = judged_metrics(change, old.cube, new.cube)
        self._usual = Usual(*self.sides, figures, self.metrics)
        self._alpha = np.array(_ALPHA * share / len(self.metrics) / _SEPARATE_LOOKS)
        self.before, self.after = (self._seen(side.past, side.span) for side in self.sides)
        self.baseline = self._seen(old, old.cube.timeline.baseline_span)

    def _seen(self, past: Past, span: Span) -> Seen:
        """With the statuses that the `metrics` table would give, and so behind the same gate."""
        table = TableRows(past.cube, [span])
        measures = Measures(past.cube, table.windows.windows, past.cube.slices.rows)
        figures, statuses = [], []
        for metric in self.metrics:
            figure, status = spread_out(table, metric, measures.figure(metric))
            status = first_of(status, table.caution(metric.outcomes))
            ends = (figure.value, figure.lower, figure.upper)
            figures.append(Figure(*(np.where(status >= Status.partial, end, np.nan) for end in ends)))
            statuses.append(status)
        windows = [span.outcomes if metric.outcomes else span.scores for metric in self.metrics]
        reading = self._usual.reading(past, windows, stacked(figures, past.cube.slices, self.slices))
        return Seen(reading, aligned(np.stack(statuses, -1), past.cube.slices, self.slices, Status.no_data))

    @cached_property
    def status(self) -> Array:
        """It is `pending` only where waiting can help."""
        before = self.before.status
        is_hopeless = (before < Status.partial) & (before != Status.pending)
        return np.where(is_hopeless, before, first_of(before, self.after.status))

    @cached_property
    def difference(self) -> Figure:
        return change_between(self.before.reading, self.after.reading, self._alpha)

    @cached_property
    def _tolerance(self) -> Array:
        before = self.before.reading.value
        usual = np.where(self._usual.scales.is_fraction, usual_tolerance(before), _RELATIVE_TOLERANCE * np.abs(before))
        tolerances = self.sides[0].past.cube.settings.alerts.tolerance
        chosen = np.array([tolerances.get(metric.name, np.nan) for metric in self.metrics])
        return np.where(np.isnan(chosen), usual, chosen)

    @property
    def _good_way(self) -> Array:
        names = [metric.name for metric in self.metrics]
        fixed = [_GOOD_WAYS.get(name, 0) for name in names]
        way = np.where(np.isin(names, _BEST_AT_ONE), way_to_one(self.before.reading, self.after.reading), fixed)
        # Care changes the outcomes of the flagged, so only the untouched cases can tell better from worse.
        return way * np.isin(names, UNTOUCHED_RATIO) if self.sides[1].past.cube.care else way

    @cached_property
    def verdict(self) -> Array:
        found = verdict_of(self.difference, self._tolerance, self._good_way)
        can_wait = np.isfinite(self._waits) & ((self.status >= Status.partial) | (self.status == Status.pending))
        return np.where((found == Verdict.unclear) & can_wait, Verdict.too_early, found)

    @property
    def periods_needed(self) -> Array:
        return np.where(self.verdict == Verdict.too_early, self._waits, np.nan)

    @cached_property
    def _waits(self) -> Array:
        """The periods that must end before there is a verdict, if the figure stays where it is.

        If that would never settle it, they are all that are still awaited. NaN if none is.
        """
        earlier, later = self.sides
        # By [further periods - 1, metric].
        waits = np.full((MOST_AFTER_A_CHANGE, len(self.metrics)), np.nan)
        for number, metric in enumerate(self.metrics):
            own = later.waits(metric.outcomes)
            waits[: len(own), number] = own
        further = np.arange(1, MOST_AFTER_A_CHANGE + 1)[:, None]
        had, has = (self._periods_in(side) for side in (earlier, later))

        before, baseline = self.before.reading, self.baseline.reading
        as_it_is = change_between(before, self.after.reading.over((has + further) / has), self._alpha)
        stays = verdict_of(as_it_is, self._tolerance, np.zeros(1)) != Verdict.unclear
        # With nothing after it yet, the move to look for is the one back to the baseline, or else any.
        mended = replace(before, value=baseline.value, centre=baseline.centre).over(further / had)
        if_mended = has_moved(change_between(before, mended, self._alpha), self._tolerance) & np.isfinite(waits)
        first_look = np.where(if_mended.any(1, keepdims=True), if_mended, True)

        enough = np.where(self.status == Status.pending, first_look, stays)
        soonest = np.fmin.reduce(np.where(enough, waits, np.nan), axis=1, keepdims=True)
        return np.fmin(soonest, np.fmax.reduce(waits))

    def _periods_in(self, side: Side) -> Array:
        return np.array([len(side.window(metric.outcomes)) for metric in self.metrics], float)

    @property
    def has_baseline(self) -> Array:
        """One that was moved past the change is nothing to come back to."""
        timeline = self.sides[0].past.cube.timeline
        is_earlier = timeline.baseline_ends[1] < timeline.calendar.index(self.change.date)
        return (self.baseline.status >= Status.partial) & is_earlier

    @property
    def to_baseline(self) -> Array:
        readings = self.baseline.reading, self.before.reading, self.after.reading
        return before_after.to_baseline(*readings, self._tolerance, self._alpha)
