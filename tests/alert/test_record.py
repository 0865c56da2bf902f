"""Runs of bad periods."""

from fairdrift.pipeline.alert.record import Episode, episodes

from ..support import month


def runs(marks):
    """`x` is a bad month, `.` a good one and `?` no judgement. Each is judged a month later."""
    bad = {"x": True, ".": False, "?": None}
    return list(episodes((month(number), month(number + 1), bad[mark]) for number, mark in enumerate(marks)))


def test_good_or_unjudged_periods_open_nothing():
    assert runs("..??.") == []


def test_an_episode_opens_when_judged_and_resolves_on_the_second_good_period():
    assert runs(".xx..x") == [Episode(month(2), [month(1), month(2)], month(5)), Episode(month(6), [month(5)])]


def test_one_good_period_between_bad_ones_resolves_nothing():
    assert runs("x.x.") == [Episode(month(1), [month(0), month(2)])]


def test_missing_data_neither_resolves_nor_interrupts_recovery():
    assert runs("x???")[0].resolved is None
    assert runs("x.?.")[0].resolved == month(4)
