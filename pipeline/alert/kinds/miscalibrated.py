"""`miscalibrated` alerts: scores that are probabilities predict far too many positives, or far too few.

Only the baseline and a whole long span can open one. A shorter run is a season, or a change that the other kinds tell.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from ....schemas.metrics import KNOWN, METRICS, POSITIVES
from ....schemas.names import RECOVERY_PERIODS, SPAN_LENGTHS
from ...cube.figures import in_chunks
from ...cube.measures import Measures
from ...stats.arrays import POSITIVE, UNKNOWN, Array, share
from ...stats.calibration_ratio import effective_periods, period_variance, widened
from ...stats.intervals import Figure, Z, concatenated
from ...stats.weighting import for_rate
from ..about import alert_about
from ..detect import level_of_each
from ..looks import OutcomeSpans
from ..monitored import Monitored, MonitoredVersion
from ..record import Alert
from ..recovery import Side, breaches, sides

# Round figures, which the docs state.
LOWEST_RATIO, HIGHEST_RATIO = 0.8, 1.25
_LONG = SPAN_LENGTHS["last_12"]
# The latest periods, in which a recovery would show, are left out of the usual variation that it is judged by.
_LATEST = SPAN_LENGTHS["last_3"] + RECOVERY_PERIODS - 1


def find(monitored: Monitored) -> Iterator[Alert]:
    for version in monitored.versions:
        cube = version.cube
        if cube.applies(METRICS["observed_expected"]) and (cube.timeline.baseline_final or not cube.timeline.baseline):
            yield from _alerts(_Ratios(version))


class _Ratios:
    """Observed/expected. Arrays are by [slice, window]."""

    def __init__(self, version: MonitoredVersion) -> None:
        self.cube = cube = version.cube.untouched
        timeline = cube.timeline
        self.spans = spans = OutcomeSpans.of(timeline, version.coverage.trusted)
        # The windows that can open an alert.
        first = timeline.index[~timeline.external].min(initial=timeline.index[-1])
        self.long = [0] + [places[-1] for at, places in spans.places.items() if timeline.index[at] - first >= _LONG - 1]

        periods = cube.periods
        observed, expected = periods.classes[..., POSITIVE], periods.sums[..., :UNKNOWN].sum(-1)
        cases = periods.classes[..., :UNKNOWN].sum(-1)
        self.has_outcomes = cases > 0
        weights = timeline.weights(spans.windows)
        self.observed, self.expected = observed @ weights.T, expected @ weights.T

        # A long span shows its own variation. A short one takes that of the periods before it.
        usual = list(spans.windows)
        judged = list(spans.places)
        for number, places in enumerate(spans.places.values()):
            earlier = (*timeline.baseline, *judged[: max(number + 1 - _LATEST, 0)])[-_LONG:]
            for place in places[:-1]:
                usual[place] = earlier
        among = timeline.weights(usual)
        positives, known = for_rate(periods, POSITIVES, KNOWN)
        noise = share(observed, positives) * observed * (1 - share(positives, known))
        of_period = period_variance(observed, expected, noise, among)
        # What moves everyone moves each subgroup, whose own estimate can come out low by chance.
        variance = share(np.maximum(of_period, of_period[cube.slices.parent]), effective_periods(expected, weights))
        freedom = (expected > 0) @ among.T - 1

        self.figure = concatenated(
            in_chunks(cube, len(spans.windows), lambda rows: Measures(cube, spans.windows, rows).observed_expected())
        )
        # Bonferroni's over the slices and the two sides, for opening. A recovery is one slice's question.
        alpha = level_of_each(cube.settings.alerts.budget, cube.slices, np.ones(len(cube.slices), bool))
        errors = np.maximum(Z, -ndtri(alpha / 2))[:, None]
        self.wide = widened(self.figure, errors, variance, freedom)
        self.sides = sides(widened(self.figure, Z, variance, freedom), LOWEST_RATIO, HIGHEST_RATIO)
        if version.cube.care:
            # Whoever picks the cases to treat leaves the less risky, so they must be off with those put back.
            unchosen = version.cube.unchosen.periods
            put_back = unchosen.classes[..., POSITIVE] @ weights.T / (unchosen.sums[..., :UNKNOWN].sum(-1) @ weights.T)
            is_off_too = np.where(self.figure.value > 1, put_back > HIGHEST_RATIO, put_back < LOWEST_RATIO)
            self.sides[~is_off_too & (self.sides == Side.SURELY_OUTSIDE)] = Side.OUTSIDE
        self.sides[cube.gate.is_a_handful(spans.windows, outcomes=True)] = Side.UNKNOWN

    def is_off(self, place: int, accounted: Array | float = 1) -> Array:
        """By slice: surely outside, even after the ratio is divided by what is accounted for."""
        wide = self.wide[:, place]
        left = Figure(wide.value / accounted, wide.lower / accounted, wide.upper / accounted)
        return (sides(left, LOWEST_RATIO, HIGHEST_RATIO) == Side.SURELY_OUTSIDE) & (
            self.sides[:, place] == Side.SURELY_OUTSIDE
        )

    def causes(self, place: int, standing: set[int]) -> dict[int, list[int]]:
        """The slices that are surely off in a way of their own, each with the rows that only echo it.

        Those with a `standing` alert come first, then a subgroup that is off while the rest are not, then everyone.
        Plain subgroups are taken before intersections, and the clearest first.
        """
        slices = self.cube.slices
        parent = slices.parent
        ratio, observed, expected = self.figure.value[:, place], self.observed[:, place], self.expected[:, place]
        rest = (observed[parent] - observed) / (expected[parent] - expected)
        alone = (rest >= LOWEST_RATIO) & (rest <= HIGHEST_RATIO) & self.is_off(place, rest)
        # A subgroup can be sure before everyone is. If everyone's ratio is outside too, the alert is everyone's,
        # and it waits for everyone's own interval.
        of_parent = sides(self.figure[:, place], LOWEST_RATIO, HIGHEST_RATIO)[parent]
        is_off = self.is_off(place)
        is_off[parent[is_off & (of_parent == Side.SURELY_OUTSIDE)]] = True
        is_off &= (of_parent != Side.OUTSIDE) | alone | self.is_off(place, ratio[parent])
        if not is_off.any():
            return {}
        clearness = np.abs(observed - expected) / np.sqrt(expected)

        def order(row: int) -> tuple[bool | float, ...]:
            crossed = len(slices.columns.get(slices[row].attribute, ())) > 1 or slices.repeats_segment[row]
            return row not in standing, crossed, not alone[row], not slices.is_total[row], -clearness[row]

        shared = self.cube.shared(self.spans.windows[place])
        found: dict[int, list[int]] = {}
        # By slice: the ratio that the causes so far would give it, through the cases that it shares with them.
        from_causes = np.ones(len(slices))
        unaccounted = is_off
        for row in sorted({*np.flatnonzero(is_off).tolist(), *standing}, key=order):
            if row in standing or unaccounted[row]:
                found[row] = []
                from_causes *= 1 + shared[:, row] * (ratio[row] / from_causes[row] - 1)
                # What the causes leave of everyone's ratio is common to all, and is no subgroup's own.
                common = np.where(slices.is_total, 1, (ratio / from_causes)[parent])
                unaccounted = self.is_off(place, from_causes * common)
            else:
                found[max(found, key=lambda cause: shared[row, cause])].append(row)
        return {row: echoes for row, echoes in found.items() if is_off[row]}


def _alerts(ratios: _Ratios) -> Iterator[Alert]:
    cube = ratios.cube
    # By slice and window: the echoes of a slice that is a cause there.
    echoes: dict[int, dict[int, list[int]]] = defaultdict(dict)
    standing: set[int] = set()
    for place in ratios.long:
        standing = {row for row in standing if ratios.sides[row, place] >= Side.OUTSIDE}
        for row, echoing in ratios.causes(place, standing).items():
            standing.add(row)
            echoes[row][place] = echoing
    for row, by_place in echoes.items():
        own_sides = np.minimum(ratios.sides[row], Side.OUTSIDE)
        own_sides[list(by_place)] = Side.SURELY_OUTSIDE
        for episode, breach in breaches(ratios.spans.looks(own_sides, ratios.has_outcomes[row])):
            baseline = cube.timeline.baseline_span
            if episode.bad[0] == baseline.period:
                episode.bad.insert(0, baseline.first_period)
            yield alert_about(
                cube,
                row,
                "miscalibrated",
                "observed_expected",
                message=_message(ratios, row, breach.place),
                echoes="; ".join(str(cube.slices[other]) for other in sorted(by_place[breach.place])) or None,
                resolution=episode.resolved
                and f"Observed/expected is clearly within {LOWEST_RATIO} to {HIGHEST_RATIO} in later periods.",
                **episode.dates(),
            )


def _message(ratios: _Ratios, row: int, place: int) -> str:
    cube = ratios.cube
    figure = ratios.figure[row, place]
    opening = (
        f"For {cube.slices[row]} in {ratios.spans.name(place)}, "
        f"the scores {'understated' if figure.value > 1 else 'overstated'} the risk"
    )
    if cube.view == "untouched":
        opening += " of the cases that were neither flagged nor treated"
    if cube.withholds(METRICS["observed_expected"], [ratios.spans.windows[place]])[row, 0]:
        return f"{opening}; its figures are withheld."
    # Beside the NPV's counts, those of the untouched would give the outcomes of the few treated without a flag.
    if cube.view != "untouched":
        expected, observed = ratios.expected[row, place], ratios.observed[row, place]
        opening += f": they predicted {expected:,.0f} positives, and there were {observed:,.0f}"
    return (
        f"{opening}. Observed/expected was {figure.value:.2f} "
        f"(95% interval {figure.lower:.2f} to {figure.upper:.2f}), outside {LOWEST_RATIO} to {HIGHEST_RATIO}."
    )
