"""What the scores alone say about a span, before its outcomes arrive."""

import numpy as np

from ...schemas.metrics import ESTIMATED, METRICS
from ..cube.axis import Axis
from .adjusted import expected_confusion
from .arrays import NEGATIVE, POSITIVE, Array, dot, normalised, sum_last_axis
from .calibration import Calibration
from .causes import SIGNIFICANCE, has_moved, tail
from .components import distribution_change
from .intervals import Figure, normal, wilson
from .ranking import auc_figure, binned_auc
from .rates import rate_of
from .sample import Confusion, Sample, total

SCORE_DRIFTS = ("stable", "prevalence_possible", "beyond_prevalence", "moved")


class Estimates:
    def __init__(self, base: Sample, now: Sample, axis: Axis) -> None:
        self.base, self.now = base, now
        self.calibration = Calibration(base.positives, base.known, axis)
        self.classes = normalised(base.positives), normalised(base.negatives)
        self.prevalence = self._mixture_weight()

    def _mixture_weight(self) -> Figure:
        """The share of positives at which the baseline's classes, mixed, have the span's mean risk."""
        base, risk = self.base, self.calibration.fitted

        def mean_and_error(counts: Array) -> tuple[Array, Array]:
            n = sum_last_axis(counts)
            mean = dot(counts, risk) / n
            return mean, np.maximum(dot(counts, risk**2) / n - mean**2, 0) / n

        (high, of_high), (low, of_low), (mean, of_mean) = map(
            mean_and_error, (base.positives, base.negatives, self.now.scores)
        )
        weight = np.clip(np.where(high - low > 1e-6, (mean - low) / (high - low), np.nan), 0, 1)
        variance = (of_mean + weight**2 * of_high + (1 - weight) ** 2 * of_low) / (high - low) ** 2
        return normal(weight, variance, 0, 1)

    def score_drift(self, classes_known: Array) -> tuple[Array, Array]:
        """An index into SCORE_DRIFTS, and the p-value of no change in the scores."""
        change = distribution_change(self.base.scores, self.now.scores)
        weight = np.nan_to_num(self.prevalence.value)[..., None]
        sizes = np.maximum(self.base.classes, 1)
        worth = 1 / (weight**2 / sizes[..., POSITIVE, None] + (1 - weight) ** 2 / sizes[..., NEGATIVE, None])
        mixture = worth * (weight * self.classes[0] + (1 - weight) * self.classes[1])
        misfit = distribution_change(mixture, self.now.scores)
        usable = classes_known & np.isfinite(self.prevalence.value)
        return np.select([~has_moved(change), ~usable, has_moved(misfit, SIGNIFICANCE)], [0, 3, 2], 1), tail(change)

    def same_calibration(self) -> dict[str, Figure]:
        """Each score keeps the risk that it had in the baseline."""
        risk, scores, flagged = self.calibration.by_bin, self.now.scores, self.now.flagged.sum(-2)
        positives, negatives = scores * risk, scores * (1 - risk)
        confusion = expected_confusion(
            sum_last_axis(positives), sum_last_axis(negatives), dot(flagged, risk), dot(flagged, 1 - risk)
        )
        return self._figures(confusion, positives, negatives)

    def same_classes(self) -> dict[str, Figure]:
        """Positives and negatives each keep their scores, and only their shares move."""
        tpr, fpr = (rate_of(name, self.base.confusion) for name in ("tpr", "fpr"))

        def confusion_at(prevalence: Array) -> Confusion:
            # Kept off 0 and 1, where a class's own rates would be undefined though they are assumed.
            prevalence = np.clip(prevalence, 1e-9, 1 - 1e-9)
            positives, negatives = self.now.cases * prevalence, self.now.cases * (1 - prevalence)
            return expected_confusion(positives, negatives, positives * tpr, negatives * fpr)

        confusion = confusion_at(self.prevalence.value)
        sizes = confusion["tp"] + confusion["fn"], confusion["fp"] + confusion["tn"]
        figures = self._figures(
            confusion, *(size[..., None] * shape for size, shape in zip(sizes, self.classes, strict=True))
        )
        ppv = figures["ppv"]
        low, high = (
            rate_of("ppv", confusion_at(end)) - ppv.value for end in (self.prevalence.lower, self.prevalence.upper)
        )
        lower, upper = (
            ppv.value - np.hypot(ppv.value - ppv.lower, low),
            ppv.value + np.hypot(ppv.upper - ppv.value, high),
        )
        return figures | {
            "prevalence": self.prevalence,
            "ppv": Figure(ppv.value, np.maximum(lower, 0), np.minimum(upper, 1)),
        }

    def _figures(self, confusion: Confusion, positives: Array, negatives: Array) -> dict[str, Figure]:
        """Intervals for the figure that the outcomes will show: the baseline's error and the span's together."""

        def worth(now: Array, base: Array) -> Array:
            return 1 / (1 / np.maximum(now, 1e-9) + 1 / np.maximum(base, 1e-9))

        figures = {}
        for name in ESTIMATED[:-1]:
            cells = METRICS[name].denominator
            figures[name] = wilson(
                rate_of(name, confusion), worth(total(confusion, cells), total(self.base.confusion, cells))
            )
        shrunk = [
            normalised(now) * worth(sum_last_axis(now), sum_last_axis(base))[..., None]
            for now, base in ((positives, self.base.positives), (negatives, self.base.negatives))
        ]
        return figures | {"auc": auc_figure(binned_auc(positives, negatives), *shrunk)}
