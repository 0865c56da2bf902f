"""One version's counts as arrays over slice, period, class and bin."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from ...schemas.metrics import Metric
from ...schemas.names import MAIN
from ...schemas.scoring import Scoring
from ...schemas.settings import Settings
from ..inputs.breaks import Break, find_breaks
from ..inputs.inputs import Inputs
from ..privacy.gate import Gate
from ..stats.arrays import NEGATIVE, POSITIVE, UNKNOWN, Array, share, sum_last_axis
from ..stats.axis import Axis
from ..stats.calibration import Calibration
from ..stats.chance import beyond_chance
from ..stats.sample import Confusion, Sample, confusion_of
from ..stats.weighting import cautious, for_all_cases, for_prevalence
from ..system.caching import cached_property
from .bands import Bands
from .care import Care
from .dense import FineCells, accumulate, pool
from .fine_bins import FineBins
from .impact import Field
from .overrides import Overrides
from .slices import Slices
from .timeline import Timeline, Window
from .watching import WatchCells

# Slices times windows whose arrays still fit in the processor's cache.
_FIGURES_AT_ONCE = 4000
# The scores are no probabilities of an early event, and their flags were not meant to catch only those.
_OF_EARLY_READS = ("prevalence", "selection_rate")


@dataclass(frozen=True)
class Strata:
    names: list[str]
    # Cases by [slice, period, stratum, class, thresholds passed], or by decision in place of the last.
    counts: Array
    # The periods in which the column was counted.
    counted: Array


class OnAxis(NamedTuple):
    """The parts of a cube that hold the scores' bins."""

    axis: Axis
    fine_bins: FineBins
    periods: Sample
    fine: FineCells
    care: Care | None


@dataclass(frozen=True)
class Cube:
    settings: Settings
    version: str
    scoring: Scoring
    timeline: Timeline
    axis: Axis
    fine_bins: FineBins
    slices: Slices
    gate: Gate
    # By [slice, period, ...]. `periods.flagged` is what was flagged at the time.
    periods: Sample
    fine: FineCells
    # The rows with a `no_score` code: their weight, and their number.
    unscored: Array
    unscored_cases: Array
    strata: dict[str, Strata]
    # Cases that two slices share, in each period as sparse rows of slice, other slice and weight.
    overlaps: list[Array]
    inputs: Inputs
    watch_cells: WatchCells
    # The same cases, as a run at each tier's threshold would hold them.
    tiers: dict[str, "Cube"]
    # Where there are life tables, the cases lost to follow-up, by [slice, period].
    lost: Array | None = None
    overrides: Overrides | None = None
    # Beside a decision, a cut-off that never changed is no edge of the axis. This has it as one.
    with_cut_off: OnAxis | None = None
    bands: Bands | None = None
    care: Care | None = None
    # Where there is care: all the outcomes, those that it left `untouched`, or the cube on which `care` is watched.
    view: Literal["all", "untouched", "care"] = "all"
    # For a tier's cube: its name, the cube of the real flags, and the periods that were counted at its threshold.
    tier: str = MAIN
    main: "Cube | None" = None
    exact: Array | bool = True
    # The whole has each segment's own cube, and a joint one that has its slices and then all of theirs.
    segments: dict[str, "Cube"] = field(default_factory=dict)
    joint: "Cube | None" = None
    # The whole also has, by days, the same cases with their outcomes at that age.
    early: dict[int, "Cube"] = field(default_factory=dict)

    @property
    def parts(self) -> list["Cube"]:
        """Those that have rows in the tables."""
        return [self, *self.segments.values()]

    @property
    def split_at_cut_off(self) -> "Cube":
        """What other thresholds are tried on, so that today's is among them."""
        return replace(self, **self.with_cut_off._asdict()) if self.with_cut_off else self

    @cached_property
    def untouched(self) -> "Cube":
        """What the model is judged on: without the outcomes of the flagged and the treated, where there is care."""
        return self._seeing(self.care.untouched) if self.care else self

    @cached_property
    def unchosen(self) -> "Cube":
        return self._seeing(self.care.unchosen) if self.care else self

    def _seeing(self, periods: Sample) -> "Cube":
        return replace(self, periods=periods, care=None, view="untouched", main=None)

    @cached_property
    def breaks(self) -> list[Break]:
        return find_breaks(self.inputs)

    @cached_property
    def counted(self) -> Array:
        """By [slice, period]: false where a retained period was counted before the attribute or the tier was set."""
        cases = self.periods.as_cases.cases
        counted = np.ones(cases.shape, bool)
        for family in self.slices.families:
            counted[family.rows] = (cases[family.rows].sum(0) == cases[family.parent]) & counted[family.parent]
        return counted & self.exact

    @cached_property
    def baseline_risk(self) -> Array:
        """By coarse bin: the risk that a score stood for in the baseline, over all cases."""
        sample = self.sample([self.timeline.baseline], [self.slices.whole])
        return Calibration(sample.positives, sample.known, self.axis).by_bin[0, 0]

    @cached_property
    def field(self) -> Callable[[tuple[Window, ...]], Field]:
        """Made once for some windows, however many runs of slices ask."""
        return cache(partial(Field, self))

    @property
    def flag_is(self) -> str | None:
        return self.settings.model.flag_is

    def applies(self, metric: Metric) -> bool:
        is_read = not self.timeline.ledger.age or metric.name in _OF_EARLY_READS
        return is_read and self.settings.applies(metric, self.scoring)

    def withholds(self, metric: Metric, windows: Sequence[Window]) -> Array:
        """By [slice, window]."""
        if self.overrides and metric.requires == "cut_off":
            return self.gate.withholds_overrides(windows)
        if metric.requires == "event_times":
            return self.gate.withholds_leads(windows)
        if self.care and metric.of_care:
            return self.gate.withholds_untouched(windows) if metric.outcomes else self.gate.withholds_care(windows)
        if self.view == "untouched" and metric.outcomes:
            return self.gate.withholds_untouched(windows)
        return self.gate.withholds(windows, metric.outcomes)

    def chunks(self, windows: int) -> list[Array]:
        """Runs of slices, each few enough that its arrays stay in the processor's cache."""
        count = len(self.slices)
        return np.array_split(np.arange(count), min(count, math.ceil(count * windows / _FIGURES_AT_ONCE)) or 1)

    def sample(self, windows: Sequence[Window], rows: Any = slice(None)) -> Sample:
        """By [slice, window], flagged as at the time. Each has its weights on its own scale, about that of cases."""
        return for_prevalence(self.weighed(windows, rows))

    def weighed(self, windows: Sequence[Window], rows: Any = slice(None)) -> Sample:
        """The same with the weights as they are, which add up across slices."""
        weights = self.timeline.weights(windows)
        return self.periods.mapped(lambda values: pool(weights, values, rows))

    @cached_property
    def each_period(self) -> Sample:
        """`periods`, in as many equal cases as they are worth, and all in one bin."""
        return for_all_cases(self.periods.in_one_bin())

    def in_detail(self, windows: Sequence[Window], rows: Array) -> Array:
        """Positives, cases with an outcome, and their own mean z, by [3, slice, window, bin], on a few hundred bins."""
        weights, z, found = self.timeline.weights(windows), self.axis.fine.z, []
        starts = np.union1d(self.axis.coarse_starts, np.arange(0, z.size, 3))
        for row in rows[:, None]:
            negatives, positives = weights @ self.fine.dense(row, 1)[0][0, :UNKNOWN]
            known = negatives + positives
            positives, known, total = np.add.reduceat([positives, known, known * z], starts, -1)
            scale = share(sum_last_axis(self.sample(windows, row).known[0]), sum_last_axis(known))[:, None]
            found.append([positives * scale, known * scale, np.where(known > 0, share(total, known), z[starts])])
        return np.swapaxes(found, 0, 1)

    def cuts(self, windows: Sequence[Window]) -> Array:
        """Which threshold each window is judged at; a single one for all where there is only one."""
        return np.array([self.timeline.cut(w) for w in windows] if len(self.scoring.thresholds) > 1 else [0])

    def comparable(self, windows: Sequence[Window], cuts: Array, rows: Any = slice(None)) -> Sample:
        """A sample that can be set against another period's: re-cut at `cuts`, on outcomes that both see."""
        if self.overrides and self.scoring.thresholds:
            return self._decided_again(windows, cuts, rows)
        sample = self.sample(windows, rows)
        if not self.scoring.schedule or (len(self.scoring.thresholds) == 1 and self.unseen is None):
            return sample
        return sample.each(lambda one: self._cut_again(one, cuts))

    def _cut_again(self, sample: Sample, cuts: Array) -> Sample:
        hist, bins, edges = sample.hist, np.arange(sample.hist.shape[-1]), self.axis.coarse.cuts
        self._hide_unseen(hist)
        flagged = hist * (bins >= edges[cuts, None])[:, None, :]
        by_class = (*flagged.shape[:-1],)
        sums, squares = (np.broadcast_to(values, by_class) for values in (sample.sums, sample.squares))
        return Sample(np.broadcast_to(hist, flagged.shape), flagged, sums, squares)

    def _hide_unseen(self, counts: Array) -> None:
        """In counts by [..., class, bin], make unknown the outcomes that some threshold would have hidden."""
        if self.unseen is not None:
            bins, edges = np.arange(counts.shape[-1]), self.axis.coarse.cuts
            hidden = bins >= edges.min() if self.unseen == "flagged" else bins < edges.max()
            counts[..., UNKNOWN, :] += (counts[..., NEGATIVE, :] + counts[..., POSITIVE, :]) * hidden
            counts[..., :UNKNOWN, :] *= ~hidden

    def _decided_again(self, windows: Sequence[Window], cuts: Array, rows: Any) -> Sample:
        """Decisions as they would have been at the cut-offs `cuts`."""
        overrides, weights = self.overrides, self.timeline.weights(windows)
        assert overrides
        # By [slice, period, 1, bin] for each cut.
        shares = {cut: overrides.flagged_at(cut, self.axis.coarse.cuts, rows)[:, :, None] for cut in set(cuts.tolist())}

        def decided(own: Sample) -> Sample:
            hist = pool(weights, own.hist) + np.zeros((cuts.size, 1, 1))
            flagged = np.zeros(hist.shape)
            for cut, flagged_share in shares.items():
                at_cut = pool(weights, np.where(np.isnan(flagged_share), own.flagged, own.hist * flagged_share))
                flagged += at_cut * (cuts == cut)[:, None, None]
            self._hide_unseen(hist)
            self._hide_unseen(flagged)
            sums, squares = (np.broadcast_to(pool(weights, one), hist.shape[:-1]) for one in (own.sums, own.squares))
            return Sample(hist, flagged, sums, squares)

        return for_prevalence(self.periods[rows].each(decided))

    def compare(self, windows: Sequence[Window], rows: Any, against: Window) -> tuple[Sample, Sample]:
        """The periods `against` and the windows, both at each window's latest threshold."""
        cuts = self.cuts(windows)
        return cautious(self.comparable([against], cuts, rows)), cautious(self.comparable(windows, cuts, rows))

    def stratified(self, strata: Strata, windows: Sequence[Window], cuts: Array, rows: Any) -> Confusion:
        """Confusion counts by [slice, window, stratum]."""
        counts = pool(self.timeline.weights(windows), strata.counts, rows)
        passes = (np.arange(counts.shape[-1]) > cuts[:, None] * bool(self.scoring.schedule))[:, None, None, :]
        return confusion_of(counts.sum(-1), (counts * passes).sum(-1))

    def shared(self, window: Window) -> Array:
        """By [slice, other]: the share of the slice's cases that are also in the other."""
        pairs = np.concatenate([np.zeros((3, 0)), *(self.overlaps[p] for p in window)], 1)
        (one, other), n = pairs[:2].astype(int), pairs[2]
        cases = self.periods.cases[:, list(window)].sum(1)
        both = accumulate((cases.size, cases.size), (one, other), n)
        both = both + both.T + np.diag(cases)
        rows, parent = self.slices.rows, self.slices.parent
        both[parent, rows], both[rows, parent] = cases, cases
        return share(both, cases[:, None])

    def _unseen_in(self, window: Window) -> str | None:
        """The side of the threshold whose outcome coverage is under half the other's, beyond chance."""
        if not window:
            return None
        sample = for_all_cases(self.weighed([window], [self.slices.whole]))[0, 0]
        confusion = sample.confusion
        # Where only the events are known, it is the survivors that are not seen, on both sides.
        if not sample.as_cases.classes[NEGATIVE]:
            return None
        # By side: the unflagged, then the flagged.
        seen = np.array([confusion["tn"] + confusion["fn"], confusion["tp"] + confusion["fp"]])
        cases = seen + np.array([confusion["uu"], confusion["fu"]])
        coverage = share(seen, cases)
        if not cases.all() or coverage.min() >= coverage.max() / 2:
            return None
        pooled = seen.sum() / cases.sum()
        variance = pooled * (1 - pooled) * (1 / cases).sum()
        sure = beyond_chance(np.ptp(coverage), variance)
        return ("unflagged", "flagged")[coverage.argmin()] if sure else None

    @cached_property
    def unseen(self) -> str | None:
        """`flagged` or `unflagged` where that side's outcomes are never seen, as with declined loans."""
        if self.main:
            return self.main.unseen
        timeline = self.timeline
        usual = timeline.window(
            timeline.final & ~timeline.external & (timeline.in_baseline | (timeline.external.any()))
        )
        return self._unseen_in(usual or timeline.window(timeline.final & ~timeline.external))

    def cannot_see(self, metric: Metric) -> bool:
        return self.unseen is not None and metric.needs in ("both", self.unseen)

    @cached_property
    def unseen_by_period(self) -> list[str | None]:
        if self.main:
            # It was the real flags that hid outcomes.
            return self.main.unseen_by_period
        timeline = self.timeline
        own = [
            self._unseen_in((p,)) if timeline.final[p] and timeline.usable[p] else None
            for p in range(len(timeline.starts))
        ]
        return [side or (None if timeline.external[p] else self.unseen) for p, side in enumerate(own)]
