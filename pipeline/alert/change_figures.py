"""The figures behind the message of a `fairness` or `population` alert. Nothing here is worded."""

from functools import cache

import numpy as np

from ...schemas.metrics import METRICS, WATCHED
from ..cube.measures import Measures
from ..cube.timeline import Window
from .detect import Detector
from .watch import movement_from

# A message gives at most two figures. Readers want these most, and the second is one of them or a serious harm.
_HEADLINE = ("tpr", "selection_rate", "prevalence", "fpr")
# The order in which the first is chosen. A watched metric that is not named here comes after those that are.
_PREFERRED = (*_HEADLINE, "risk_at_threshold", "ppv", "auc")
_TELLING = [name for name in dict.fromkeys((*_PREFERRED, *WATCHED)) if name in WATCHED]
# Where a flag counts against the case, the harm is in FPR, so that and TPR change places.
_TELLING_IF_ADVERSE = [{"tpr": "fpr", "fpr": "tpr"}.get(name, name) for name in _TELLING]


class ChangeFigures:
    """One slice and its reference in a window, and in the periods `against` or else the baseline."""

    def __init__(self, detector: Detector, row: int, window: Window, against: Window, final: bool) -> None:
        self.cube = cube = detector.cube
        self.row = row
        self._windows = windows = [against or cube.timeline.baseline, window]
        self._cut = detector.cut
        if against:
            movement = movement_from(detector.levels.of([against], final), detector.levels.of([window], final))
        else:
            movement = detector.movement([window], final)
        # By metric, then [slice, before or after].
        pairs = np.concatenate([movement.base.value, movement.now.value], axis=1)
        self._watched = {name: pairs[..., number] for number, name in enumerate(WATCHED)}
        tolerances_moved = np.nan_to_num(np.abs(movement.now.value - movement.base.value) / detector.tolerance)
        self._size = dict(zip(WATCHED, tolerances_moved[row, 0], strict=True))
        self._is_clear = dict(zip(WATCHED, movement.is_clear[row, 0], strict=True))
        self._withheld = cache(lambda metric: cube.withholds(METRICS[metric], windows))

    def values(self, metric: str, row: int) -> tuple[float, float]:
        """Before and after, as the tables would give them: AUC is tested on coarser bins than it is told on."""
        if metric in WATCHED and metric != "auc":
            before, after = self._watched[metric][row]
        else:
            measures = Measures(self.cube, self._windows, np.array([row]), self._cut)
            before, after = measures.figure(METRICS[metric]).value.ravel()
        return float(before), float(after)

    def is_withheld(self, metric: str, row: int) -> bool:
        return bool(self._withheld(metric)[row].any())

    def is_shown(self, metric: str, row: int) -> bool:
        pair = self._watched[metric][row] if metric in WATCHED else self.values(metric, row)
        return bool(np.isfinite(pair).all()) and not self.is_withheld(metric, row)

    def surely_moved(self, metric: str) -> bool:
        """Beyond chance and by enough to matter, in figures that may be shown."""
        return bool(self._is_clear[metric] and self._size[metric] >= 1) and self.is_shown(metric, self.row)

    def clear_changes(self) -> dict[str, tuple[float, float]]:
        """The slice's watched figures that moved beyond chance, shown or not."""
        return {name: tuple(self._watched[name][self.row]) for name in WATCHED if self._is_clear[name]}

    def to_tell(self, signalled: list[str], harms: list[str]) -> list[str]:
        """One of the metrics that showed the incident; then a serious harm, or the headline that moved furthest."""
        order = _TELLING_IF_ADVERSE if self.cube.flag_is == "adverse" else _TELLING
        size = {name: self._size[name] for name in order if self.is_shown(name, self.row)}
        harms = [name for name in harms if self.is_shown(name, self.row)]
        candidates = [name for name in size if name in signalled]
        if not candidates:
            return harms[:1]
        first = next((name for name in candidates if size[name] >= 1), candidates[0])
        if harms and first not in harms:
            return [first, harms[0]]
        others = [name for name in size if name in _HEADLINE and name != first]
        others = [name for name in others if size[name] >= 1 and self._is_clear[name]]
        return [first, max(others, key=size.__getitem__)] if others else [first]
