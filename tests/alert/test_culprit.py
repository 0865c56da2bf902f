"""Which slice an alert is put on."""

import pytest
from fairdrift.pipeline.simulate.world import Change, World

from .worlds import BLACK, CROSSED, alerts, opened


def test_a_change_within_an_intersection_is_put_on_it():
    assert opened(alerts(Change("scores_moved", 7, where={"sex": "F", **BLACK}, size=-0.8), columns=CROSSED)) == [
        ("fairness", "F & Black")
    ]


def test_two_unrelated_changes_are_two_alerts():
    found = alerts(
        Change("scores_moved", 7, where={"sex": "F"}),
        Change("risk_profile", 8, where={"insurance": "Medicaid"}),
    )
    assert opened(found) == [("fairness", "F"), ("fairness", "Medicaid")]


@pytest.mark.parametrize("story", ["risk_profile", "prevalence", "negatives"])
def test_everyone_moving_together_is_one_population_alert(story):
    assert opened(alerts(Change(story, 7), world=World(80_000, 9))) == [("population", "(all)")]
