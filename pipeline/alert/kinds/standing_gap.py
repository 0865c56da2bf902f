"""`standing_gap` alerts: what was already wrong in the baseline.

A subgroup is set against its reference in two ways. Either equal risks were treated differently: the risks at the
threshold differ, by enough to move TPR. Or the score was weaker: a gap in TPR or FPR came with a lower AUC.
The alert resolves when later periods show the gap mended, and another opens if it comes back.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from scipy.special import ndtri

from ....schemas.metrics import METRICS, WATCHED, rate_of_harm
from ...cube.cube import Cube
from ...cube.measures import Measures
from ...present.segment_sentences import who_is_seen_where
from ...stats.arrays import Array
from ...stats.chance import CLEAR, SURE
from ..about import alert_about
from ..detect import Detector, level_of_each
from ..echoes import ECHO_SLACK
from ..looks import OutcomeSpans
from ..monitored import Monitored, MonitoredVersion
from ..record import Alert
from ..recovery import Look, Side, breaches

# A round figure, which the docs state.
CLEARLY_LOWER_AUC = 0.03
# The gap that goes with a lower AUC need only be so many standard errors: about its 95% interval.
_RAW_GAP_ERRORS = 2
# The two ways, each with two tails. A gap in care is a third.
_TAILS_PER_SUBGROUP, _TAILS_OF_CARE = 4, 2
# A mended gap is at most this share of the baseline's.
_MENDED_SHARE = 0.5
_TPR, _FPR, _AUC, _RISK = map(WATCHED.index, ("tpr", "fpr", "auc", "risk_at_threshold"))


def find(monitored: Monitored) -> Iterator[Alert]:
    for version in monitored.versions:
        timeline = version.cube.timeline
        if timeline.baseline and timeline.baseline_final and version.cube.slices.has_reference.any():
            yield from _alerts(version)


class Gaps:
    """The baseline's gaps from each reference, by [slice, metric] and on the test's scale."""

    def __init__(self, detector: Detector) -> None:
        cube = detector.cube
        reference = cube.slices.reference
        base = detector.base[:, 0]
        tolerance = detector.tolerance[:, 0]
        self.detector = detector
        self.values = base.value
        self.gap = np.nan_to_num(base.test_scale - base.test_scale[reference])
        variance = detector.whole_variance([cube.timeline.baseline])[:, 0]
        self.error = np.sqrt(variance + variance[reference])
        # Bonferroni's. The baseline is tested once, so it has a period's budget to itself.
        alpha = level_of_each(cube.settings.alerts.budget, cube.slices, cube.slices.has_reference)
        self.critical = -ndtri(alpha / (_TAILS_PER_SUBGROUP + _TAILS_OF_CARE * bool(cube.care)))
        self.matters = matters = np.abs(base.value - base.value[reference]) >= tolerance[reference]
        shows = matters & (np.abs(self.gap) >= _RAW_GAP_ERRORS * self.error)

        # By slice.
        self.from_model = _from_model(detector)
        self.treated_unequally = matters[:, _RISK] & (np.abs(self.from_model["tpr"]) >= tolerance[:, _TPR])
        self.least_auc_gap = max(CLEARLY_LOWER_AUC, cube.settings.alerts.tolerance.get("auc", 0))
        self.scored_worse = (shows[:, _TPR] | shows[:, _FPR]) & (self.gap[:, _AUC] <= -self.least_auc_gap)
        if cube.care and cube.view != "care" and cube.scoring.has_score:
            self._allow_for_care()

    def _allow_for_care(self) -> None:
        """Care blurs the ranking, so a lower AUC must show among the untouched too.

        And it may take the riskier cases from them, so a gap in risk must show with the treated put back.
        """
        cube = self.detector.cube
        windows, rows, reference = [cube.timeline.baseline], cube.slices.rows, cube.slices.reference
        auc = Measures(cube.untouched, windows, rows).coarse_auc_level()[:, 0]
        error = np.sqrt(auc.variance + auc.variance[reference])
        self.scored_worse &= auc.test_scale - auc.test_scale[reference] <= -_RAW_GAP_ERRORS * error
        if cube.care and cube.applies(METRICS["risk_at_threshold"]):
            put_back = replace(cube, care=replace(cube.care, untouched=cube.care.unchosen))
            risk = Measures(put_back, windows, rows, self.detector.cut).risk.log_odds[:, 0]
            same_way = (risk - risk[reference]) * np.sign(self.gap[:, _RISK])
            self.treated_unequally &= same_way >= _RAW_GAP_ERRORS * self.error[:, _RISK]

    def causes(self, metric: int, candidates: Array) -> dict[int, list[int]]:
        """The candidates with a significant gap of their own, each with the rows whose gaps only echo it.

        Plain subgroups are taken before intersections, and the clearest first.
        """
        slices = self.detector.cube.slices
        gap = self.gap[:, metric]
        error = self.error[:, metric]
        z = np.nan_to_num(np.abs(gap) / error)
        significant = np.flatnonzero(candidates & (z >= self.critical)).tolist()
        crossed = {row for family in slices.families if not family.is_plain for row in family.rows.tolist()}

        found: dict[int, list[int]] = {}
        for row in sorted(significant, key=lambda row: (row in crossed, -z[row])):
            # What each stronger gap adds to this one, by having more of this slice's cases than of its reference's.
            stronger = list(found)
            shared = self.detector.shared_in(self.detector.cube.timeline.baseline)
            parts = (shared[row, stronger] - shared[slices.reference[row], stronger]) * gap[stronger]
            echo = parts.sum()
            unexplained = abs(gap[row] - echo) - ECHO_SLACK * abs(echo)
            if stronger and unexplained < self.critical[row] * error[row]:
                found[stronger[np.abs(parts).argmax()]].append(row)
            else:
                found[row] = []
        return found

    def sides(self, row: int, metric: int, spans: OutcomeSpans) -> Array:
        """By window: whether a gap of the baseline still stands.

        It is within bounds if under half of it is left, and that is too small to matter or to tell from none.
        It is surely so if it has also shrunk beyond chance.
        """
        detector = self.detector
        cube = detector.cube
        reference = cube.slices.reference[row]
        level = detector.levels.of(spans.windows, True)
        own, other = level[row, :, metric], level[reference, :, metric]
        error = np.sqrt(detector.whole_variance(spans.windows)[[row, reference], :, metric].sum(0))
        before = abs(self.gap[row, metric])
        # In the direction of the baseline's.
        gap = (own.test_scale - other.test_scale) * np.sign(self.gap[row, metric])
        least = self.least_auc_gap if metric == _AUC else detector.tolerance[reference, 0, metric]
        matters = np.abs(own.value - other.value) >= least
        # A gap in risk can be reversed. An AUC that is higher than the reference's is no fault.
        left = gap if metric == _AUC else np.abs(gap)
        halved = gap <= _MENDED_SHARE * before
        conditions = {
            Side.UNKNOWN: ~np.isfinite(gap + error),
            Side.SURELY_OUTSIDE: matters & ~halved & (gap >= SURE * error),
            Side.OUTSIDE: ~halved | (matters & (left >= _RAW_GAP_ERRORS * error)),
            Side.SURELY_WITHIN: before - gap >= CLEAR * np.hypot(error, self.error[row, metric]),
        }
        sides = np.select(list(conditions.values()), list(conditions), Side.WITHIN)
        sides[0] = Side.SURELY_OUTSIDE
        return sides


def _from_model(detector: Detector) -> dict[str, Array]:
    """For TPR and FPR, by slice: the gap's part from the model, always by the default estimator."""
    cube = detector.cube
    if not cube.applies(METRICS["adjusted_tpr"]):
        return dict.fromkeys(("tpr", "fpr"), np.zeros(len(cube.slices)))
    measures = Measures(cube, [cube.timeline.baseline], cube.slices.rows, detector.cut)
    parts = measures.adjustment_by("threshold_risk").from_model
    return {name: parts[name].value[:, 0] for name in ("tpr", "fpr")}


def _alerts(version: MonitoredVersion) -> Iterator[Alert]:
    cube = version.cube
    timeline = cube.timeline
    gaps_of = cache(lambda replay: Gaps(replay.detector_for(timeline.baseline)))
    gaps = gaps_of(version.replay)
    unequal = gaps.causes(_RISK, gaps.treated_unequally)
    weaker = gaps.causes(_AUC, gaps.scored_worse)
    echoes: dict[int, list[str]] = defaultdict(list)
    for row, echoing in (*unequal.items(), *weaker.items()):
        echoes[row] += [str(cube.slices[other]) for other in echoing]

    spans = OutcomeSpans.of(timeline, version.coverage.trusted)
    for row, names in echoes.items():
        pair = [row, cube.slices.reference[row]]
        replay, own_row = version.as_published(row)
        message = _message(gaps_of(replay), own_row, _RISK if row in unequal else _AUC)
        # A subgroup with both gaps is mended when both are.
        each = np.array(
            [gaps.sides(row, metric, spans) for metric, of in ((_RISK, unequal), (_AUC, weaker)) if row in of]
        )
        sides = np.where((each == Side.UNKNOWN).any(0), Side.UNKNOWN, each.max(0))
        has_outcomes = cube.periods.known[pair].sum(-1).min(0) > 0
        looks = spans.looks(sides, has_outcomes)
        yield from gap_alerts(cube, row, "standing_gap", spans, looks, message, echoes="; ".join(names) or None)


def gap_alerts(
    cube: Cube, row: int, kind: str, spans: OutcomeSpans, looks: Iterable[Look], message: str, **told: Any
) -> Iterator[Alert]:
    """One for a gap of the baseline, and another each time that it comes back."""
    baseline = spans.timeline.baseline_span
    for episode, breach in breaches(looks):
        is_first = episode.bad[0] == baseline.period
        if is_first:
            episode.bad = [baseline.first_period, baseline.period]
        back = "" if is_first else f"A gap that had closed is back in {spans.name(breach.place)}. "
        resolution = episode.resolved and "Later periods show that the gap has closed."
        yield alert_about(
            cube, row, kind, "baseline", message=back + message, resolution=resolution, **episode.dates(), **told
        )


def _message(gaps: Gaps, row: int, metric: int) -> str:
    cube = gaps.detector.cube
    baseline, pair = cube.timeline.baseline, [row, cube.slices.reference[row]]
    values = gaps.values[pair]
    if cube.untouched.withholds(METRICS["prevalence"], [baseline])[pair].any() or np.isnan(values[:, metric]).any():
        values = None
    if metric == _RISK:
        message = _unequal_message(cube, row, values, gaps.from_model[rate_of_harm(cube.flag_is)][row])
    else:
        message = _weaker_message(cube, row, values)
    if cube.care:
        message += " This holds among the cases that were neither flagged nor treated, so care does not explain it."
    return " ".join([message, *who_is_seen_where(cube, row, baseline, WATCHED[metric])])


def _unequal_message(cube: Cube, row: int, values: Array | None, from_model: float) -> str:
    """`values` are the subgroup's and its reference's, by [2, metric], or None if they are withheld."""
    reference = cube.slices[cube.slices.reference[row]]
    opening = f"In the baseline, equal risks were treated differently for {cube.slices[row].who} and {reference}"
    if values is None:
        return f"{opening}."
    own_risk, reference_risk = values[:, _RISK]
    rate = METRICS[rate_of_harm(cube.flag_is)]
    verb = "raise" if from_model > 0 else "lower"
    text = (
        f"{opening}: the first were flagged from a {own_risk:.0%} risk, the second from {reference_risk:.0%}. "
        f"Flagging the second from the first's risk would {verb} the second's {rate.label} "
        f"by about {100 * abs(from_model):.0f} points."
    )
    flagged_sooner, flagged_later = (cube.slices[row], reference)[:: 1 if from_model > 0 else -1]
    harms = {
        "adverse": f" The harm, of being wrongly flagged, falls on {flagged_sooner}.",
        "benefit": f" The harm, of being missed, falls on {flagged_later}.",
    }
    return text + harms.get(cube.flag_is or "", "")


def _weaker_message(cube: Cube, row: int, values: Array | None) -> str:
    reference = cube.slices[cube.slices.reference[row]]
    opening = (
        "In the baseline, the score told positives from negatives less well "
        f"for {cube.slices[row].who} than for {reference}"
    )
    if values is None:
        return f"{opening}."
    figures = []
    for place in (_AUC, _FPR, _TPR) if cube.flag_is == "adverse" else (_AUC, _TPR, _FPR):
        metric = METRICS[WATCHED[place]]
        own, of_reference = values[:, place]
        figures.append(f"{metric.label} {metric.show(own)} against {metric.show(of_reference)}")
    return f"{opening} ({'; '.join(figures)}), so the gap may not come from their risks alone."
