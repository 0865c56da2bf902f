"""Whether one slice's scores have come nearer to its outcomes, or gone further from them."""

import numpy as np

from ...schemas.metrics import METRICS, UNTOUCHED_RATIO
from ...schemas.names import Status
from ..stats.intervals import Figure, difference
from ..system.caching import cached_property
from .cube import Cube
from .measures import Measures
from .timeline import Window

# Both are 1 for calibrated scores.
_OF_CALIBRATION = ("observed_expected", "calibration_slope")
# Round figures, which the docs state. In a large sample any change is clear, so one in calibration must also be by
# this factor, and a fall in AUC this large.
_LEAST_FACTOR = 1.1
_LEAST_AUC_FALL = 0.01


class CalibrationChange:
    """From a base window to a later one, both with final outcomes. It asks the gate nothing."""

    def __init__(self, cube: Cube, row: int, base: Window, window: Window) -> None:
        self._measures = Measures(cube, [base, window], np.array([row]))
        self._sides_unseen = any(cube.unseen_by_period[position] for position in (*base, *window))
        self._can_be_known = cube.scoring.probability and not self._sides_unseen
        # Care moves both, so that all cases' figures can near 1 as the model gets worse.
        self._of_calibration = (UNTOUCHED_RATIO,) if cube.care else _OF_CALIBRATION
        self._figures: dict[str, tuple[Figure, Figure]] = {}

    def values(self, metric: str) -> tuple[float, float]:
        before, after = self._pair(metric)
        return float(before.value), float(after.value)

    @property
    def further_off(self) -> float:
        """By what factor observed/expected is further from 1 than it was; 1 unless it has clearly moved."""
        ratio = self._of_calibration[0]
        if not self._can_be_known or not self._has_moved(ratio):
            return 1
        before, after = self._errors(ratio)
        return float(np.exp(after - before))

    @cached_property
    def mended(self) -> str | None:
        """The figure of calibration that came at least halfway to 1, if neither the other nor AUC is clearly worse."""
        errors, least = self._moved_errors, np.log(_LEAST_FACTOR)
        halved = [metric for metric, (before, after) in errors.items() if after <= min(before / 2, before - least)]
        return halved[0] if halved and not self.is_worse else None

    @property
    def is_worse(self) -> bool:
        """Whether a figure of calibration, or AUC, clearly is."""
        least = np.log(_LEAST_FACTOR)
        return any(after >= before + least for before, after in self._moved_errors.values()) or self._auc_fell()

    @cached_property
    def _moved_errors(self) -> dict[str, tuple[float, float]]:
        known = self._of_calibration if self._can_be_known else ()
        return {metric: self._errors(metric) for metric in known if self._has_moved(metric)}

    def _auc_fell(self) -> bool:
        if self._sides_unseen:
            return False
        before, after = self.values("auc")
        return self._has_moved("auc") and before - after >= _LEAST_AUC_FALL

    def _pair(self, metric: str) -> tuple[Figure, Figure]:
        if metric not in self._figures:
            figure = self._measures.figure(METRICS[metric])
            self._figures[metric] = figure[0, 0], figure[0, 1]
        return self._figures[metric]

    def _has_moved(self, metric: str) -> bool:
        """Whether both figures are sound, and the 95% interval of their difference leaves out 0."""
        before, after = self._pair(metric)
        change = difference(after, before)
        sound = all(figure.status is None or figure.status == Status.ok for figure in (before, after))
        return sound and bool(change.lower * change.upper > 0)

    def _errors(self, metric: str) -> tuple[float, float]:
        """How far the figure is from 1, before and after, so that a half is as far as a double."""
        before, after = np.abs(np.log(np.maximum(self.values(metric), 0)))
        return before, after
