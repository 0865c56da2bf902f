"""Recovery, period by period, of an incident with an offset of 1."""

import pytest
from fairdrift.pipeline.alert.incidents import Incident
from scipy import stats

from ..support import month


def follow(offsets, variance, matters=False):
    incident = Incident(row=1, first=0, last=0, opened=month(0), lead=0, offset=1.0)
    return incident, [incident.recovers(position, seen, variance, matters) for position, seen in enumerate(offsets, 1)]


def test_even_the_clearest_recovery_takes_two_periods():
    assert follow([0, 0], variance=0.001)[1] == [False, True]


def test_recovery_waits_for_a_log_likelihood_ratio_of_four():
    each_period = stats.norm.logpdf(0, 0, 0.5) - stats.norm.logpdf(0, 0.7, 0.5)
    incident, over = follow([0] * 5, variance=0.25)
    assert incident.recovery == pytest.approx(5 * each_period)
    assert over == [False, False, False, False, True]
    assert incident.last == 0


def test_a_relapse_restarts_recovery_and_extends_the_incident():
    incident, over = follow([0, 1.4, 0], variance=0.01)
    assert not any(over)
    assert incident.last == 2
    assert incident.offset == pytest.approx((1 + 0 + 1.4) / 3)


@pytest.mark.parametrize(("matters", "is_over", "offset"), [(True, False, 0.2), (False, True, 1)])
def test_a_smaller_change_that_remains_holds_it_open_only_if_it_matters(matters, is_over, offset):
    incident, over = follow([0.2, 0.2], variance=0.001, matters=matters)
    assert (over[-1], incident.offset) == (is_over, pytest.approx(offset))
