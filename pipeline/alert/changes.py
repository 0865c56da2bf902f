"""From an incident to its `fairness` or `population` alert: the cause, the severity and the message."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from ...schemas.metrics import ALERT_RATE, LEAD_TIME, METRICS, OVERRIDE_CELLS, UNTOUCHED_RATIO, WATCHED
from ...schemas.names import ALL
from ..cube.cube import Cube
from ..cube.timeline import Window
from ..inputs.breaks import Break
from ..present.input_sentences import latest_showing, suspect_sentences
from ..present.sentences import capital, gap_moved, moved, periods_named
from ..present.timing import with_timing
from .about import incident_alert
from .change_figures import ChangeFigures
from .early_alerts import early_message, early_read, early_resolution
from .incidents import Incident
from .intent import Effects, Intent, intent_of
from .monitored import Monitored, MonitoredVersion
from .record import Alert
from .severity import serious_harms, severity_of
from .suspects import Case
from .telling import Telling, telling
from .tier_harms import TierHarm, tier_harms
from .watch import PREVALENCE


def find_changes(monitored: Monitored, kind: str) -> Iterator[Alert]:
    """Those of one of the two kinds: `population` where the slice is everyone, or everyone in a segment."""
    for version in monitored.versions:
        for case in version.cases:
            is_everyone = version.cube.slices[case.incident.row].attribute == ALL
            if kind == ("population" if is_everyone else "fairness"):
                yield from _change_alerts(kind, version, case)


def _change_alerts(kind: str, version: MonitoredVersion, case: Case) -> Iterator[Alert]:
    """The case's alert and, if that was an improvement on the baseline and has been undone, one for that."""
    incident, timeline = case.incident, version.cube.timeline
    if case.early and case.early.alone:
        message = early_message(version.whole, case.early)
        yield _alert(kind, version, case, message=message, resolution=early_resolution(case.early))
        return
    yield (alert := change_alert(kind, version, case))
    if alert.severity == "info" and incident.resolved and not incident.against:
        positions = np.arange(len(timeline.starts))
        mended_again = next(iter(_later(version, incident)), None)
        until = positions < mended_again.first if mended_again else timeline.complete
        if after := timeline.window((positions > incident.last) & until):
            better = incident.periods(timeline)
            relapse = replace(incident, first=after[0], last=after[-1], opened=incident.resolved, against=better)
            yield change_alert(kind, version, Case(replace(relapse, resolved=mended_again and mended_again.opened)))


def _later(version: MonitoredVersion, incident: Incident) -> list[Incident]:
    later = [case.incident for case in version.cases if case.incident.first > incident.last]
    return sorted((one for one in later if one.row == incident.row), key=lambda one: one.first)


class _Judged(NamedTuple):
    told: Telling
    figures: ChangeFigures
    # The serious ones at the main threshold, and at any.
    harms: list[str]
    all_harms: list[str]
    severity: str
    at_tiers: list[TierHarm]


def _judged(version: MonitoredVersion, incident: Incident) -> _Judged:
    replay, row = version.as_published(incident.row)
    window, against, final, account = told = telling(replay, replace(incident, row=row))
    figures = ChangeFigures(replay.detector_for(window), row, window, against, final)
    further_off = account.calibration.further_off if account.calibration else 1
    # An override rate that moved only with the scores is no harm of its own.
    not_blamed = OVERRIDE_CELLS.keys() - set(account.overrides)
    changes = {name: pair for name, pair in figures.clear_changes().items() if name not in not_blamed}
    harms = serious_harms(changes, further_off, replay.cube.flag_is)
    harms = [UNTOUCHED_RATIO if replay.cube.care and harm == "observed_expected" else harm for harm in harms]
    at_tiers = tier_harms(
        replay.cube, row, against or replay.timeline.baseline, window, final and not account.care_changed
    )
    all_harms = [*harms, *(harm.metric for harm in at_tiers if harm.is_serious)]
    severity = severity_of(all_harms, account.improved, account.recalibrated)
    return _Judged(told, figures, harms, all_harms, severity, at_tiers)


def change_alert(kind: str, version: MonitoredVersion, case: Case) -> Alert:
    cube, incident, suspect = version.cube, case.incident, case.suspect
    row = incident.row
    judged = _judged(version, incident)
    (window, against, final, account), figures, harms, _, severity, at_tiers = judged
    told = _to_tell(incident, figures, harms, account.overrides)
    account = with_timing(account, {name: figures.values(name, figures.row) for name in told})
    sentences = [_opening(cube, row, window, against), _what_moved(incident, figures, told)]
    sentences += [_at_tier(harm, cube.flag_is) for harm in at_tiers if harm.is_shown]
    if suspect:
        # A broken input is no improvement, and its alert is as severe as the worst that it stands for.
        elsewhere = [_judged(version, part).severity for part in case.parts if part.row != row]
        severity = "critical" if harms or "critical" in (severity, *elsewhere) else "warning"
        sentences.append(_with_suspect(cube, suspect, window, bool(case.parts)))
        if PREVALENCE in incident.metrics and figures.surely_moved("prevalence"):
            sentences.append("An input cannot account for the change in prevalence.")
        sentences += [account.story] * (bool(case.parts) and final and not account.improved)
    else:
        sentences.append(account.sentence)
    if case.early and not final:
        sentences.append(early_read(version.whole, case.early))
    elif case.early and case.early.incident.opened == incident.opened:
        sentences.append("Early reads showed it before these outcomes were final.")
    if intent := _intent(version, case, judged):
        # An improvement needs no excuse, and is not told as an accident.
        sentences += [intent.sentence] * (intent.is_meant or severity != "info")
        severity = "warning" if intent.is_meant and severity == "critical" else severity
    is_overtaken = not incident.resolved and any(not one.resolved for one in _later(version, incident))
    return _alert(
        kind,
        version,
        case,
        severity=severity,
        cause=account.cause,
        message=" ".join(sentences + ["A later alert tells what followed."] * is_overtaken),
        suspect_input=cube.inputs.names[suspect.input] if suspect else None,
    )


def _intent(version: MonitoredVersion, case: Case, judged: _Judged) -> Intent | None:
    if not version.cube.settings.change:
        return None
    calibration = judged.told.account.calibration
    is_worse = calibration is not None and calibration.is_worse
    broken = [version.cube.inputs.names[number] for number in case.suspect.inputs] if case.suspect else []
    return intent_of(version.replay, case.incident, Effects(judged.all_harms, broken, is_worse))


def _alert(kind: str, version: MonitoredVersion, case: Case, **told: Any) -> Alert:
    earlier = takewhile(lambda one: one is not case, version.cases)
    return incident_alert(version.cube, kind, case.incident, (one.incident for one in earlier), **told)


def _with_suspect(cube: Cube, suspect: Break, told: Window, rates_moved: bool) -> str:
    window = latest_showing(suspect)
    first, *rest = suspect_sentences(cube, suspect, window, rates_moved)
    if window != told:
        first += f", in {periods_named(cube.timeline, window)}"
    return " ".join(f"{sentence}." for sentence in (first, *rest))


def _opening(cube: Cube, row: int, window: Window, against: Window) -> str:
    """The figures are plain averages, whatever the tests allowed for, and both are at one threshold."""
    timeline = cube.timeline
    base = periods_named(timeline, against) if against else "the baseline's average"
    opening = f"For {cube.slices[row]} in {periods_named(timeline, window)}, against {base},"
    if len(timeline.applied((*(against or timeline.baseline), *window))) > 1:
        return f"{opening} both at a threshold of {cube.scoring.thresholds[timeline.cut(window)]:g},"
    return opening


def _at_tier(harm: TierHarm, flag_is: str | None) -> str:
    return f"At the tier {harm.tier} ({harm.threshold:g}), {moved(harm.metric, harm.before, harm.after, flag_is)}."


def _signalled(incident: Incident) -> list[str]:
    return [WATCHED[number] for number in sorted(incident.metrics)]


def _to_tell(incident: Incident, figures: ChangeFigures, harms: list[str], in_cause: tuple[str, ...]) -> list[str]:
    """The override rates `in_cause` are told there, so the selection rate stands for them here."""
    showed = _signalled(incident) or figures.clear_changes()
    showed = ["selection_rate" if name in in_cause else name for name in showed]
    told = figures.to_tell(showed, [name for name in harms if name not in in_cause])
    # The alert rate needs no outcomes, so it can show first what is a change in the lead time.
    return told[::-1] if told == [ALERT_RATE, LEAD_TIME] else told


def _what_moved(incident: Incident, figures: ChangeFigures, told: list[str]) -> str:
    slices, flag_is = figures.cube.slices, figures.cube.flag_is
    row, signalled = figures.row, _signalled(incident)
    if not (told or signalled):
        return "no change in the rates can be shown."
    if not told:
        why = "are withheld" if figures.is_withheld(signalled[0], row) else "cannot be given"
        return f"{METRICS[signalled[0]].label_for(flag_is)} was not as expected; its figures {why}."

    text = f"{' and '.join(moved(name, *figures.values(name, row), flag_is=flag_is) for name in told)}."
    if slices.is_total[row]:
        return text
    if not slices.has_reference[row]:
        return f"{text} This is the reference subgroup."
    name = told[0]
    reference = int(slices.reference[row])
    if not figures.is_shown(name, reference):
        return text
    before, after = np.subtract(figures.values(name, row), figures.values(name, reference))
    return f"{text} {capital(gap_moved(name, before, after, slices[reference].who, flag_is))}."
