"""What the scores alone say about a span, before its outcomes arrive."""

import numpy as np

from ...schemas.metrics import ESTIMATED, METRICS
from .arrays import NEGATIVE, POSITIVE, Array, dot, normalised, sum_last_axis
from .axis import Axis
from .calibration import Calibration
from .causes import has_moved
from .components import distribution_change
from .intervals import Figure, normal, wilson
from .ranking import auc_figure, binned_auc
from .rates import rate_of
from .sample import Confusion, Sample, expected_confusion, total

SCORE_DRIFTS = ("stable", "prevalence_possible", "beyond_prevalence", "moved")
_STABLE, _PREVALENCE_POSSIBLE, _BEYOND_PREVALENCE, _MOVED = range(len(SCORE_DRIFTS))
# Where the classes' mean risks are closer than this, the scores say nothing of the prevalence.
_LEAST_SEPARATION = 1e-6
# Stands in for 0 in a share or a count that is divided by.
_TINY = 1e-9


class Estimates:
    """Figures by [slice, window], under each of two assumptions. Each is wrong when only the other holds."""

    def __init__(self, base: Sample, now: Sample, axis: Axis) -> None:
        self.base = base
        self.now = now
        self.calibration = Calibration(base.positives, base.known, axis)
        # By [..., bin]: how each class's scores are distributed in the baseline.
        self.positive_shares = normalised(base.positives)
        self.negative_shares = normalised(base.negatives)
        self.prevalence = self._mixture_weight()

    def _mixture_weight(self) -> Figure:
        """The share of positives at which the baseline's classes, mixed, have the span's mean risk.

        That is (mean - negatives' mean) / (positives' mean - negatives' mean), with the delta method's interval.
        """
        risk = self.calibration.fitted
        positive_mean, positive_variance = _mean_and_its_variance(self.base.positives, risk)
        negative_mean, negative_variance = _mean_and_its_variance(self.base.negatives, risk)
        span_mean, span_variance = _mean_and_its_variance(self.now.scores, risk)
        separation = positive_mean - negative_mean
        weight = np.where(separation > _LEAST_SEPARATION, (span_mean - negative_mean) / separation, np.nan)
        weight = np.clip(weight, 0, 1)
        variance = span_variance + weight**2 * positive_variance + (1 - weight) ** 2 * negative_variance
        return normal(weight, variance / separation**2, 0, 1)

    def score_drift(self, classes_known: Array) -> tuple[Array, Array]:
        """An index into SCORE_DRIFTS, and the p-value of no change in the scores.

        Scores that moved are set against the mixture of the baseline's classes that has their mean risk.
        """
        change = distribution_change(self.base.scores, self.now.scores)
        weight = np.nan_to_num(self.prevalence.value)[..., None]
        mixture = weight * self.positive_shares + (1 - weight) * self.negative_shares
        # The size of a plain sample whose shares would be as well known as the mixture's.
        sizes = np.maximum(self.base.classes, 1)
        effective_cases = 1 / (weight**2 / sizes[..., POSITIVE, None] + (1 - weight) ** 2 / sizes[..., NEGATIVE, None])
        misfit = distribution_change(effective_cases * mixture, self.now.scores)
        has_mixture = classes_known & np.isfinite(self.prevalence.value)
        drift = np.select(
            [~has_moved(change), ~has_mixture, has_moved(misfit)],
            [_STABLE, _MOVED, _BEYOND_PREVALENCE],
            _PREVALENCE_POSSIBLE,
        )
        return drift, change.p_value

    def same_calibration(self) -> dict[str, Figure]:
        """Each score keeps the risk that it had in the baseline."""
        risk = self.calibration.by_bin
        positives = self.now.scores * risk
        negatives = self.now.scores * (1 - risk)
        flagged = self.now.flagged.sum(-2)
        confusion = expected_confusion(
            sum_last_axis(positives), sum_last_axis(negatives), dot(flagged, risk), dot(flagged, 1 - risk)
        )
        return self._figures(confusion, positives, negatives)

    def same_classes(self) -> dict[str, Figure]:
        """Positives and negatives each keep their scores, and only their shares move."""
        confusion = self._confusion_at(self.prevalence.value)
        positives = (confusion["tp"] + confusion["fn"])[..., None] * self.positive_shares
        negatives = (confusion["fp"] + confusion["tn"])[..., None] * self.negative_shares
        figures = self._figures(confusion, positives, negatives)
        return figures | {"prevalence": self.prevalence, "ppv": self._with_prevalence_error(figures["ppv"])}

    def _confusion_at(self, prevalence: Array) -> Confusion:
        """The span's cases at this prevalence, with the baseline's TPR and FPR."""
        # Kept off 0 and 1, where a class's own rates would be undefined though they are assumed.
        prevalence = np.clip(prevalence, _TINY, 1 - _TINY)
        positives = self.now.cases * prevalence
        negatives = self.now.cases * (1 - prevalence)
        tpr = rate_of("tpr", self.base.confusion)
        fpr = rate_of("fpr", self.base.confusion)
        return expected_confusion(positives, negatives, positives * tpr, negatives * fpr)

    def _with_prevalence_error(self, ppv: Figure) -> Figure:
        """PPV moves with the prevalence, so each end of its interval takes on the error of that estimate."""
        down = rate_of("ppv", self._confusion_at(self.prevalence.lower)) - ppv.value
        up = rate_of("ppv", self._confusion_at(self.prevalence.upper)) - ppv.value
        lower = ppv.value - np.hypot(ppv.value - ppv.lower, down)
        upper = ppv.value + np.hypot(ppv.upper - ppv.value, up)
        return Figure(ppv.value, np.maximum(lower, 0), np.minimum(upper, 1))

    def _figures(self, confusion: Confusion, positives: Array, negatives: Array) -> dict[str, Figure]:
        """Intervals for the figure that the outcomes will show: the baseline's error and the span's together."""
        figures = {}
        for name in ESTIMATED:
            if name == "auc":
                figures[name] = self._auc(positives, negatives)
            else:
                cells = METRICS[name].denominator
                cases = _joint_size(total(confusion, cells), total(self.base.confusion, cells))
                figures[name] = wilson(rate_of(name, confusion), cases)
        return figures

    def _auc(self, positives: Array, negatives: Array) -> Figure:
        positive_cases = _joint_size(sum_last_axis(positives), sum_last_axis(self.base.positives))
        negative_cases = _joint_size(sum_last_axis(negatives), sum_last_axis(self.base.negatives))
        return auc_figure(
            binned_auc(positives, negatives),
            normalised(positives) * positive_cases[..., None],
            normalised(negatives) * negative_cases[..., None],
        )


def _mean_and_its_variance(counts: Array, values: Array) -> tuple[Array, Array]:
    cases = sum_last_axis(counts)
    mean = dot(counts, values) / cases
    variance = np.maximum(dot(counts, values**2) / cases - mean**2, 0)
    return mean, variance / cases


def _joint_size(one: Array, other: Array) -> Array:
    """The size of a sample whose variance is the sum of two samples' variances."""
    return 1 / (1 / np.maximum(one, _TINY) + 1 / np.maximum(other, _TINY))
