"""From an incident to its `fairness` or `population` alert: the cause, the severity and the message."""

import numpy as np

from ...schemas.metrics import METRICS, WATCHED
from ...schemas.names import SPAN_LENGTHS
from ..cube.cube import Cube
from ..cube.timeline import Window
from ..present.sentences import Account, account_for, capital, gap_moved, moved
from ..stats.arrays import Array
from ..stats.causes import LOST_INPUT
from .detect import Detector
from .incidents import Incident
from .record import Alert
from .replay import Replay

# A message gives at most two figures. Readers want these most, and the second is always one of them.
_HEADLINE = ("tpr", "selection_rate", "prevalence", "fpr")
# The order in which the first is chosen. A watched metric that is not named here comes after those that are.
_PREFERRED = (*_HEADLINE, "risk_at_threshold", "ppv", "auc")
_TELLING = [name for name in dict.fromkeys((*_PREFERRED, *WATCHED)) if name in WATCHED]
# Enough to show a pattern, and still one line.
_MOST_ECHOES = 12


def change_alert(kind: str, replay: Replay, incident: Incident) -> Alert:
    cube = replay.cube
    timeline = cube.timeline
    positions = np.arange(len(timeline.starts))
    concerned = (positions >= incident.first) & (positions <= incident.last)
    with_outcomes = timeline.window(concerned & replay.has_outcomes)
    final = bool(with_outcomes)
    window, account = _clearest_account(cube, incident.row, with_outcomes or timeline.window(concerned), final)
    if account.cause == "stable":
        account = Account("unclear", account.detail, "The cause is unclear so far.")
    is_critical = account.cause in ("calibration", "mixed") or account.detail == LOST_INPUT
    figures = _Figures(replay.detector_for(window), window, final)
    return Alert(
        model=cube.settings.name,
        version=cube.version,
        kind=kind,
        topic="change",
        attribute=cube.slices[incident.row].attribute,
        subgroup=cube.slices[incident.row].subgroup,
        severity="critical" if is_critical else "warning",
        cause=account.cause,
        message=f"{_what_moved(cube, incident, window, figures)} {account.sentence}",
        echoes=_echoes(cube, incident),
        opened_period=incident.opened,
        resolved_period=incident.resolved,
        evidence_from=timeline.starts[incident.first],
        evidence_to=timeline.starts[incident.last],
    )


def _clearest_account(cube: Cube, row: int, periods: Window, final: bool) -> tuple[Window, Account]:
    """The latest three periods tell today's story; more are pooled only where those leave it open."""
    recent = periods[-SPAN_LENGTHS["last_3"] :]
    longer = periods[-SPAN_LENGTHS["last_12"] :]
    account = account_for(cube, row, recent, final)
    left_open = account.cause in ("stable", "unclear") and account.detail != LOST_INPUT
    if left_open and longer != recent:
        return longer, account_for(cube, row, longer, final)
    return recent, account


def _echoes(cube: Cube, incident: Incident) -> str | None:
    names = [str(cube.slices[row]) for row in sorted(incident.echoes)]
    if len(names) > _MOST_ECHOES:
        names = [*names[:_MOST_ECHOES], f"and {len(names) - _MOST_ECHOES} more"]
    return "; ".join(names) or None


class _Figures:
    """The watched figures in the baseline and in one window. Each is a mapping of metric to an array by slice."""

    def __init__(self, detector: Detector, window: Window, final: bool) -> None:
        movement = detector.movement([window], final)
        before = movement.base.value
        after = movement.now.value
        self.before = self._by_metric(before)
        self.after = self._by_metric(after)
        self.is_clear = self._by_metric(movement.is_clear)
        self.tolerances_moved = self._by_metric(np.nan_to_num(np.abs(after - before) / detector.tolerance))

        cube = detector.cube
        both = [cube.timeline.baseline, window]
        withheld = {outcomes: cube.gate.withholds(both, outcomes).any(1) for outcomes in (False, True)}
        defined = self._by_metric(np.isfinite(before) & np.isfinite(after))
        self.shown = {name: defined[name] & ~withheld[METRICS[name].outcomes] for name in WATCHED}

    @staticmethod
    def _by_metric(values: Array) -> dict[str, Array]:
        return dict(zip(WATCHED, values.squeeze(1).T, strict=True))

    def to_tell(self, row: int, signalled: list[str]) -> list[str]:
        """One of the metrics that showed the incident, then whichever other headline figure has moved furthest."""
        size = {name: self.tolerances_moved[name][row] for name in _TELLING if self.shown[name][row]}
        candidates = [name for name in signalled if name in size]
        if not candidates:
            return []
        first = next((name for name in candidates if size[name] >= 1), candidates[0])
        others = [name for name in size if name in _HEADLINE and name != first]
        others = [name for name in others if size[name] >= 1 and self.is_clear[name][row]]
        return [first, max(others, key=size.__getitem__)] if others else [first]


def _what_moved(cube: Cube, incident: Incident, window: Window, figures: _Figures) -> str:
    row = incident.row
    timeline = cube.timeline
    stretch = timeline.calendar.stretch(timeline.starts[window[0]], timeline.starts[window[-1]])
    opening = f"For {cube.slices[row]} in {stretch},"
    signalled = [name for name in _TELLING if WATCHED.index(name) in incident.metrics]
    told = figures.to_tell(row, signalled)
    if not told:
        label = METRICS[signalled[0]].label
        return f"{opening} {label} moved from the baseline; its figures are withheld."

    clauses = [moved(name, figures.before[name][row], figures.after[name][row]) for name in told]
    text = f"{opening} {' and '.join(clauses)}."
    if cube.slices.is_total[row]:
        return text
    if not cube.slices.has_reference[row]:
        return f"{text} This is the reference, so the other subgroups' gaps moved with it."
    name = told[0]
    reference = cube.slices.reference[row]
    if not figures.shown[name][reference]:
        return text
    gap_before = figures.before[name][row] - figures.before[name][reference]
    gap_after = figures.after[name][row] - figures.after[name][reference]
    return f"{text} {capital(gap_moved(name, gap_before, gap_after, str(cube.slices[reference])))}."
