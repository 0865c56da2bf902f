"""What a metric's formula works with: some slices' counts in some windows, and the fits that metrics share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...schemas.metrics import KNOWN, METRICS, OVERRIDE_CELLS, OWN_COUNTS, Cells, Metric, Scale, Watch
from ...schemas.names import Status
from ..stats import levels, rates, weighting
from ..stats.adjusted import AdjustedRates, by_threshold_risk
from ..stats.arrays import UNKNOWN, Array, sum_last_axis
from ..stats.calibration import Calibration, Detail
from ..stats.density_ratio import by_density_ratio
from ..stats.intervals import Figure, difference, wilson
from ..stats.levels import Level
from ..stats.local_risk import LocalRisk
from ..stats.ranking import auc_figure
from ..stats.sample import CELLS, Sample, total
from ..stats.separation import gini_figure, ks_figure
from ..system.caching import cached_property
from . import care_measures, impact
from .cube import Cube
from .fine_figures import FineFigures, fine_figures
from .timeline import Window
from .watching import Watching

_ESTIMATORS = {"threshold_risk": by_threshold_risk, "density_ratio": by_density_ratio}


@dataclass(frozen=True, eq=False)
class Measures:
    """Every figure is by [slice, window]. Each fit is made when it is first needed, and only once."""

    cube: Cube
    windows: Sequence[Window]
    # The slices. For adjusted rates and impact ratios they must include their references.
    rows: Array
    # With a cut, every window is judged at that one of the version's thresholds. Without, as flagged at the time.
    cut: int | None = None

    def figure(self, metric: Metric) -> Figure:
        figure = metric.formula(self)
        if (
            self.sample.unweighted is None
            or figure.denominator is None
            or metric.requires in OWN_COUNTS
            or metric.of_care
        ):
            return figure
        # Whatever the weights, these two are numbers of cases.
        confusion = self.sample.unweighted.confusion
        numerator = total(confusion, metric.numerator) if metric.numerator else None
        return replace(
            figure,
            numerator=numerator,
            denominator=total(confusion, metric.denominator or (KNOWN if metric.outcomes else tuple(CELLS))),
        )

    def level(self, metric: Metric, watch: Watch) -> Level:
        """The metric on the scale on which it is tested."""
        if watch.level:
            return watch.level(self)
        if watch.scale is Scale.RATE:
            return levels.rate_level(*weighting.for_rate(self.sample, metric.numerator, metric.denominator))
        figure = self.figure(metric)
        axis = self.cube.axis
        if watch.scale is Scale.SCORE:
            scores = weighting.for_mean(self.sample, axis.coarse.z).scores
            return levels.score_level(figure.value, scores, axis.coarse.z, axis.spread)
        if figure.status is not None:
            figure = replace(figure, value=np.where(figure.status == Status.ok, figure.value, np.nan))
        cases = self.known if metric.outcomes else self.sample.cases
        return levels.interval_level(figure, cases, in_log_odds=watch.scale is Scale.LOG_ODDS)

    @cached_property
    def sample(self) -> Sample:
        if self.cut is None:
            return self.cube.sample(self.windows, self.rows)
        return self.cube.comparable(self.windows, np.array([self.cut]), self.rows)

    @cached_property
    def known(self) -> Array:
        """The cases with an outcome."""
        return sum_last_axis(self.sample.known)

    def rate(self, part: Cells, whole: Cells) -> Figure:
        return rates.proportion(*weighting.for_rate(self.sample, part, whole))

    def impact_ratio(self) -> Figure:
        return impact.to_reference(self)

    def impact_ratio_to_best(self) -> Figure:
        return impact.to_best(self)

    @cached_property
    def _against_cut_off(self) -> "Measures":
        """With the threshold's verdict in place of the outcome."""
        assert self.cube.overrides
        return Measures(replace(self.cube, periods=self.cube.overrides.periods), self.windows, self.rows)

    def override_rate(self, name: str) -> Figure:
        against = self._against_cut_off
        withheld = self.cube.gate.withholds_overrides(self.windows)[self.rows]
        status = np.where(withheld, Status.withheld, Status.ok)
        status = np.where(against.sample.classes[..., UNKNOWN] > 0, Status.no_data, status)
        cells = OVERRIDE_CELLS[name]
        overridden, among = (total(against.sample.as_cases.confusion, one) for one in cells)
        return replace(against.rate(*cells), numerator=overridden, denominator=among, status=status.astype(np.int8))

    def override_level(self, name: str) -> Level:
        sample = self._against_cut_off.sample
        all_counted = sample.classes[..., UNKNOWN] == 0
        return levels.rate_level(*(count * all_counted for count in weighting.for_rate(sample, *OVERRIDE_CELLS[name])))

    @cached_property
    def watching(self) -> Watching:
        return Watching(self.cube, self.windows, self.rows, self.cut)

    def needed_to_evaluate(self) -> Figure:
        ppv = self.rate(METRICS["ppv"].numerator, METRICS["ppv"].denominator)
        return Figure(1 / ppv.value, 1 / ppv.upper, 1 / ppv.lower)

    def treated_rate(self) -> Figure:
        return care_measures.treated_rate(self)

    def treated_level(self) -> Level:
        return care_measures.treated_level(self)

    def untouched_ratio(self) -> Figure:
        return care_measures.untouched_ratio(self)

    def untouched_level(self) -> Level:
        return care_measures.untouched_level(self)

    def mean_score(self) -> Figure:
        return rates.mean_score(weighting.for_mean(self.sample, self.cube.axis.coarse.score), self.cube.scoring)

    @property
    def _bin_risk(self) -> Array:
        return self.cube.axis.coarse.score / self.cube.scoring.certainty

    def brier(self) -> Figure:
        return rates.brier(weighting.for_brier(self.sample, self._bin_risk), self._bin_risk)

    def observed_expected(self) -> Figure:
        return rates.observed_expected(weighting.for_ratio(self.sample, self._bin_risk))

    def ratio_level(self) -> Level:
        """Tested on what the baseline's calibration expects, which any score has, however it is calibrated."""
        sample = weighting.for_ratio(self.sample, self.cube.baseline_risk)
        return levels.ratio_level(sample.positives, sample.known, self.cube.baseline_risk)

    def observed_expected_level(self) -> Level:
        level = self.ratio_level()
        is_published = self.cube.applies(METRICS["observed_expected"])
        return replace(level, value=self.observed_expected().value) if is_published else level

    def expected_cost(self) -> Figure:
        cost = self.cube.settings.miss_cost or np.nan
        return rates.expected_cost(weighting.for_payoff(self.sample, {"fn": cost, "fp": 1}).confusion, cost)

    def net_benefit(self) -> Figure:
        cost = self.cube.settings.miss_cost or np.nan
        return rates.net_benefit(weighting.for_payoff(self.sample, {"tp": 1, "fp": -1 / cost}).confusion, cost)

    def on_the_line(self, figure: Figure, term: int) -> Figure:
        """The calibration intercept, which is term 0, or the slope, with an interval that allows for the weights."""
        if self.sample.squared is None:
            return figure
        widening = np.sqrt(
            weighting.factor_of_line(self.sample, self.cube.axis.coarse.z, self.calibration.of_all.fitted, term)
        )
        half_width = (figure.upper - figure.value) * widening
        return replace(figure, lower=figure.value - half_width, upper=figure.value + half_width)

    @cached_property
    def fine(self) -> FineFigures:
        return fine_figures(self.cube, self.windows, self.rows, self.known)

    @cached_property
    def _ranked(self) -> Sample:
        return weighting.for_ranking(self.sample)

    def auc(self) -> Figure:
        return auc_figure(self.fine.ranking.auc, self._ranked.positives, self._ranked.negatives)

    def gini(self) -> Figure:
        return gini_figure(self.auc())

    def ks(self) -> Figure:
        ranking = self.fine.ranking
        positives, negatives = sum_last_axis(self._ranked.positives), sum_last_axis(self._ranked.negatives)
        return ks_figure(ranking.positives_below, ranking.negatives_below, positives, negatives).resting_on(self.known)

    def coarse_auc_level(self) -> Level:
        """What the coarse bins lose of AUC, they lose alike in the baseline and now."""
        return levels.auc_level(self._ranked.positives, self._ranked.negatives)

    def average_precision(self) -> Figure:
        """With Wilson's interval on the positives, over which it is a mean."""
        positives = sum_last_axis(self._ranked.positives)
        return wilson(self.fine.ranking.average_precision, positives).resting_on(self.known)

    @cached_property
    def calibration(self) -> Calibration:
        """Where there is care, that of the untouched cases."""
        of_all = Calibration.of(self.sample, self.cube.axis)
        if not self.cube.care:
            return of_all
        untouched = self.cube.untouched.sample(self.windows, self.rows)
        return Calibration.of(untouched, self.cube.axis, whole=of_all)

    @cached_property
    def threshold_z(self) -> Array:
        """By window, or one for all: the threshold on the scale of the fits."""
        cuts = self.cube.cuts(self.windows) if self.cut is None else np.array([self.cut])
        bins = self.cube.axis.coarse
        return bins.edge_z[bins.cuts[cuts]]

    @cached_property
    def risk(self) -> LocalRisk:
        """At the threshold. A window in which that changed has no one risk at it."""
        risk = self.calibration.risk_at(self.threshold_z)
        if self.cut is not None:
            return risk
        if self.cube.care:
            withheld = self.cube.gate.withholds_untouched(self.windows)[self.rows]
            risk = replace(risk, status=np.where(withheld, np.int8(Status.withheld), risk.status))
        steady = np.array([self.cube.timeline.threshold(window) is not None or not window for window in self.windows])
        return replace(risk, status=np.where(steady, risk.status, Status.not_applicable))

    def risk_at_threshold(self) -> Figure:
        return self.risk.figure.resting_on(self.known)

    @cached_property
    def references(self) -> Array:
        """Where each slice's reference lies among the rows."""
        return np.searchsorted(self.rows, self.cube.slices.reference[self.rows])

    def calibration_for(self, estimator: str) -> Calibration:
        # Density-ratio weights are so steep that it matters where in a bin a subgroup's cases lie.
        if estimator == "density_ratio":
            return replace(self.calibration, detail=Detail(*self.cube.in_detail(self.windows, self.rows)))
        return self.calibration

    def adjust(self, estimator: str, calibration: Calibration, risk: LocalRisk, z: Array) -> AdjustedRates:
        """At the scores `z`. A reference's own adjustment is exactly 0, and a total has none."""
        found = _ESTIMATORS[estimator](calibration, risk, self.references, z)
        by_slice = (-1, *[1] * (found.status.ndim - 1))
        compared = self.cube.slices.has_reference[self.rows].reshape(by_slice)
        status = np.where(compared, found.status, risk.status)
        status[self.cube.slices.is_total[self.rows]] = Status.not_applicable
        from_model = {}
        for name, part in found.from_model.items():
            value = np.where(compared, part.value, 0)
            lower = np.where(compared, part.lower, 0)
            upper = np.where(compared, part.upper, 0)
            from_model[name] = Figure(value, lower, upper, status=status)
        return AdjustedRates(found.reference, from_model, status)

    def adjustment_by(self, estimator: str) -> AdjustedRates:
        """At the threshold."""
        return self.adjust(estimator, self.calibration_for(estimator), self.risk, self.threshold_z)

    @cached_property
    def adjustment(self) -> AdjustedRates:
        return self.adjustment_by(self.cube.settings.adjustment.estimator)

    def adjusted_rate(self, name: str) -> Figure:
        """The reference's adjusted rate, as uncertain as its raw one, plus the part from the model."""
        part = self.adjustment.from_model[name]
        _, cases = weighting.for_rate(self.sample, METRICS[name].numerator, METRICS[name].denominator)
        reference = wilson(self.adjustment.reference[name], cases[self.references])
        negated_part = Figure(-part.value, -part.upper, -part.lower)
        adjusted = difference(reference, negated_part)
        return Figure(
            np.clip(adjusted.value, 0, 1),
            np.clip(adjusted.lower, 0, 1),
            np.clip(adjusted.upper, 0, 1),
            denominator=self.known,
            status=self.adjustment.status,
        )
