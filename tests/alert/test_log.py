"""The alert log: what it keeps of each replay, and what it has to tell."""

from datetime import date, datetime

import pytest
from fairdrift.pipeline.alert.log import AlertLog
from fairdrift.pipeline.alert.record import Alert
from fairdrift.schemas.errors import InputError

from ..support import month

NOW = datetime(2023, 9, 1, 6)
JUDGED = {("(all)", month(number)) for number in range(9)}


def alert(first=4, last=5, **more):
    return Alert("model", "fairness", "change", "TPR fell.", month(first), month(first), month(last), **more)


def replayed(*replays, judged=JUDGED):
    log = AlertLog()
    for found in replays:
        log.update(found, judged, month(8), NOW)
    return log


def events(log):
    return [event.event for event in log.history]


def test_an_alert_that_is_found_again_keeps_its_id_and_its_acknowledgement_when_its_start_moves():
    log = replayed([first := alert()])
    log.acknowledge(first.alert_id[:4], "model risk", "Known", NOW)
    log.update([alert(first=3)], JUDGED, month(8), NOW)
    (kept,) = log.alerts.values()
    assert (kept.alert_id, kept.state, kept.evidence_from) == (first.alert_id, "acknowledged", month(3))
    assert events(log) == ["opened", "acknowledged"]
    assert {event.recorded_at for event in log.history} == {NOW}


def test_a_later_episode_of_one_subject_is_another_alert():
    ended = {"last": 2, "resolved_period": month(4)}
    log = replayed([alert(1, **ended)], [alert(1, **ended), alert(6, 7)])
    assert [one.state for one in log.alerts.values()] == ["resolved", "open"]


@pytest.mark.parametrize(("judged", "state"), [(JUDGED, "resolved"), (set(), "open")])
def test_an_alert_that_is_no_longer_found_resolves_only_if_its_data_is_there(judged, state):
    (kept,) = replayed([alert()], [], judged=judged).alerts.values()
    assert kept.state == state


def test_each_turn_of_an_alert_is_an_event():
    turns = [
        {},
        {"cause": "case_mix"},
        {"cause": "prevalence"},
        {"severity": "critical"},
        {"severity": "critical", "resolved_period": month(7)},
    ]
    log = replayed(*([alert(**turn)] for turn in turns), [alert(severity="critical")])
    assert events(log) == [
        "opened",
        "cause_found",
        "cause_changed",
        "worsened",
        "resolved",
        "reopened",
    ]


def test_a_receiver_hears_each_piece_of_news_once_and_none_below_its_severity():
    log, heard = AlertLog(), {"all": [], "urgent": []}
    for turn in ({}, {}, {"severity": "critical"}, {"severity": "critical", "resolved_period": month(7)}):
        log.update([alert(**turn)], JUDGED, month(8), NOW)
        for receiver, least in (("all", "info"), ("urgent", "critical")):
            log.mark_delivered(receiver, news := log.news(receiver, least, month(9)))
            heard[receiver] += [what for what, _ in news]
    assert heard == {"all": ["opened", "worsened", "resolved"], "urgent": ["opened", "resolved"]}


def test_a_silence_holds_news_back_until_its_day():
    log = replayed([found := alert()])
    log.silence(found.alert_id, date(2023, 9, 10), "model risk", None, NOW)
    assert [len(log.news("all", "info", date(2023, 9, day))) for day in (9, 10)] == [0, 1]


@pytest.mark.parametrize("prefix", ["", "zzz"])
def test_an_id_that_names_no_alert_is_refused(prefix):
    with pytest.raises(InputError, match="No alerts"):
        replayed([alert()]).find(prefix)
