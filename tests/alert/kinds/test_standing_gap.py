"""What was already wrong in the baseline."""

from fairdrift.pipeline.simulate.world import Change, World

from ..worlds import BLACK, CROSSED, alerts, opened


def test_equal_risks_treated_differently_are_one_alert_that_lists_its_echoes():
    found = alerts(Change("scores_moved", 0, where=BLACK), world=World(20_000, 6), columns=CROSSED)
    assert opened(found) == [("standing_gap", "Black")]
    assert "That alone lowers the first's TPR" in found["message"].item()
    assert "M & Black" in found["echoes"].item()


def test_a_score_that_ranks_one_subgroup_less_well_is_an_alert():
    found = alerts(Change("lost_input", 0, where=BLACK), world=World(10_000, 6))
    assert opened(found) == [("standing_gap", "Black")]
