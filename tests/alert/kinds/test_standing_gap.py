"""What was already wrong in the baseline."""

import re

import polars as pl
import pytest
from fairdrift.pipeline.alert.kinds import standing_gap
from fairdrift.pipeline.simulate.world import Change, World
from scipy.special import expit, logit

from ...support import SEX, month
from ..worlds import BLACK, CROSSED, alerts, opened
from .support import found_by

WOMEN = {"sex": "F"}


def test_equal_risks_treated_differently_are_one_alert_that_lists_its_echoes():
    found = alerts(Change("scores_moved", 0, where=BLACK), world=World(20_000, 6), columns=CROSSED)
    found = found.filter(severity="warning")
    assert opened(found) == [("standing_gap", "Black")]
    assert "would lower the second's TPR" in found["message"].item()
    assert "M & Black" in found["echoes"].item()


def test_a_score_that_ranks_one_subgroup_less_well_is_an_alert():
    found = alerts(Change("lost_input", 0, where=BLACK), world=World(10_000, 6))
    assert opened(found) == [("standing_gap", "Black")]


def test_the_sentence_gives_what_the_references_rows_show():
    world = World(20_000, 6, groups=SEX, changes=[Change("scores_moved", 0, where=WOMEN, size=-0.8)])
    (alert,) = found_by(standing_gap, world, reference={"sex": "M"})
    (points,) = re.findall(r"would lower the second's TPR by about (\d+) points", alert.message)
    # Men's scores are their true risks, and a woman scored at the threshold has this one.
    womens_risk = expit(logit(0.3) + 0.8)
    men = world.frame().filter(sex="M", died=1)
    assert int(points) == pytest.approx(
        100 * men.select(pl.col("risk").is_between(0.3, womens_risk).mean()).item(), abs=2
    )


def gaps(*changes, seed=0):
    return found_by(standing_gap, World(3000, 20, groups=SEX, changes=changes, seed=seed), reference={"sex": "M"})


@pytest.mark.parametrize(("story", "size"), [("scores_moved", -0.7), ("lost_input", 0.5)])
def test_a_gap_closes_once_it_is_mended_and_not_on_noise(story, size):
    for seed in range(3):
        (lasting,) = gaps(Change(story, 0, where=WOMEN, size=size), seed=seed)
        (mended,) = gaps(Change(story, 0, 9, WOMEN, size), seed=seed)
        assert lasting.resolved_period is None
        assert month(10) <= mended.resolved_period <= month(15)
        assert (mended.evidence_from, mended.evidence_to) == (month(0), month(5))


@pytest.mark.parametrize("later", [-0.5, 1])
def test_a_gap_that_only_shrinks_or_is_reversed_stays_open(later):
    (alert,) = gaps(Change("scores_moved", 0, 9, WOMEN, -1.2), Change("scores_moved", 9, where=WOMEN, size=later))
    assert alert.resolved_period is None


def test_a_gap_that_comes_back_is_another_alert():
    first, second = gaps(Change("scores_moved", 0, 8, WOMEN, -1), Change("scores_moved", 15, where=WOMEN, size=-1))
    assert first.resolved_period < month(15) <= second.opened_period <= month(17)
    assert second.message.startswith("A gap that had closed is back in")
