"""`fairness` and `population` alerts: an incident, its cause and its message."""

import numpy as np

from ...schemas.metrics import METRICS, WATCHED
from ..cube.cube import EVERYONE, Cube
from ..cube.timeline import Window
from ..present.sentences import Account, account_for, capital, gap_moved, moved
from ..stats.causes import LOST_INPUT
from .incidents import Incident, Replay
from .record import Alert

# The order in which readers want the figures, of which a message gives two.
_TELLING = ("tpr", "selection_rate", "prevalence", "fpr", "risk_at_threshold", "ppv", "auc", "mean_score")
_MOST_ECHOES = 12


def change_alerts(replay: Replay) -> list[Alert]:
    return [_alert(replay, incident) for incident in replay.run()]


def _alert(replay: Replay, incident: Incident) -> Alert:
    cube, line, row = replay.cube, replay.line, incident.row
    positions = np.arange(len(line.starts))
    concerned = (positions >= incident.first) & (positions <= incident.last)
    final = line.window(concerned & line.final & replay.trusted & line.baseline_final)
    window, account = _clearest(cube, row, final or line.window(concerned), bool(final))
    cause = "unclear" if account.cause == "stable" else account.cause
    sentence = "The cause is unclear so far." if account.cause == "stable" else account.sentence
    echoes = [str(cube.slices[other]) for other in sorted(incident.echoes)]
    if len(echoes) > _MOST_ECHOES:
        echoes[_MOST_ECHOES:] = [f"and {len(echoes) - _MOST_ECHOES} more"]
    return Alert(
        model=cube.settings.name,
        version=cube.version,
        kind="population" if row == EVERYONE else "fairness",
        topic="change",
        attribute=cube.slices[row].attribute,
        subgroup=cube.slices[row].subgroup,
        severity="critical" if cause in ("calibration", "mixed") or account.detail == LOST_INPUT else "warning",
        cause=cause,
        message=f"{_figures(replay, incident, window, bool(final))} {sentence}",
        echoes="; ".join(echoes) or None,
        opened_period=incident.opened,
        resolved_period=incident.resolved,
        evidence_from=line.starts[incident.first],
        evidence_to=line.starts[incident.last],
    )


def _clearest(cube: Cube, row: int, periods: Window, final: bool) -> tuple[Window, Account]:
    """The latest three periods tell today's story; more are pooled only where those leave it open."""
    account = account_for(cube, row, periods[-3:], final)
    if len(periods) > 3 and account.cause in ("stable", "unclear") and account.detail != LOST_INPUT:
        return periods[-12:], account_for(cube, row, periods[-12:], final)
    return periods[-3:], account


def _figures(replay: Replay, incident: Incident, window: Window, final: bool) -> str:
    cube, line, row = replay.cube, replay.line, incident.row
    detector, reference = replay.detector(line.cut(window)), cube.slices.reference[row]
    change = detector.evidence([window], final).change
    before, after = change.base.value[:, 0], change.now.value[:, 0]
    hidden = {outcomes: cube.gate.withholds([line.baseline, window], outcomes).any(1) for outcomes in (False, True)}
    names = [name for name in _TELLING if WATCHED.index(name) in incident.metrics]

    def shown(name: str, rows: list[int]) -> bool:
        values = np.array([before, after])[:, rows, WATCHED.index(name)]
        return bool(np.isfinite(values).all() and not hidden[METRICS[name].outcomes][rows].any())

    # One of the metrics that showed the incident, then whichever other figure has moved furthest.
    clear = change.delta[row, 0] ** 2 > 9 * change.variance[row, 0]
    moves: dict[str, float] = dict(
        zip(WATCHED, np.nan_to_num(np.abs(after - before)[row] / detector.tolerance[row, 0]), strict=True)
    )
    told = sorted((name for name in names if shown(name, [row])), key=lambda name: moves[name] < 1)[:1]
    others = [
        name
        for name in _TELLING[:4]
        if name not in told and shown(name, [row]) and clear[WATCHED.index(name)] and moves[name] >= 1
    ]
    told += [max(others, key=lambda name: moves[name])] if told and others else []
    opening = f"For {cube.slices[row]} in {line.calendar.stretch(line.starts[window[0]], line.starts[window[-1]])},"
    if not told:
        return (
            f"{opening} {METRICS[names[0]].label} moved from the baseline; the figures rest on too few cases to show."
        )
    clauses = [moved(name, before[row, WATCHED.index(name)], after[row, WATCHED.index(name)]) for name in told]
    text = f"{opening} {' and '.join(clauses)}."
    if row != EVERYONE and reference == row:
        return f"{text} This is the reference, so the other subgroups' gaps moved with it."
    if row != EVERYONE and shown(told[0], [row, reference]):
        gaps = (
            values[row, WATCHED.index(told[0])] - values[reference, WATCHED.index(told[0])]
            for values in (before, after)
        )
        return f"{text} {capital(gap_moved(told[0], next(gaps), next(gaps), str(cube.slices[reference])))}."
    return text
