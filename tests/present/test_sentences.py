"""Changes and their causes in words."""

import numpy as np
import polars as pl
import pytest
from fairdrift.pipeline.cube.slices import Slice
from fairdrift.pipeline.present.sentences import account_for, gap_moved, moved
from fairdrift.pipeline.simulate.world import Change, World
from fairdrift.pipeline.stats.arrays import allow_nan

from ..alert.worlds import cube_of
from ..support import SEX


@pytest.mark.parametrize(
    ("metric", "before", "after", "sentence"),
    [
        ("fpr", 0.141, 0.096, "FPR fell from 14.1% to 9.6%"),
        ("auc", 0.7, 0.75, "AUC rose from 0.700 to 0.750"),
        ("tpr", 0.5001, 0.5004, "TPR stayed at 50.0%"),
    ],
)
def test_a_move_is_told_as_far_as_its_digits_show_it(metric, before, after, sentence):
    assert moved(metric, before, after) == sentence


def test_a_gap_widens_or_narrows_by_its_size_whatever_its_sign():
    assert gap_moved("tpr", -0.02, -0.11, "M") == "the gap in TPR to M widened from -2.0 to -11.0 points"
    assert gap_moved("auc", -0.05, -0.01, "M") == "the gap in AUC to M narrowed from -0.05 to -0.01"


NEW_SITE = World(30_000, 4, groups=SEX, changes=[Change("negatives", 3)])


@allow_nan()
def account(final=True, **sections):
    cube = cube_of(NEW_SITE, columns={"case_mix": ["site"]}, **sections)
    return account_for(cube, cube.slices.index(Slice("sex", "F")), (3,), final)


def test_an_account_gives_the_cause_and_the_stratum_that_moved_most():
    women = NEW_SITE.period(3).filter(sex="F")
    share = np.mean(women.select(pl.col("site") == "screening").to_numpy())
    found = account()
    assert (found.cause, found.detail) == ("case_mix", "negatives")
    assert found.sentence.endswith(f"did not. Meanwhile site = screening grew from 0% to {share:.0%} of cases.")


def test_before_outcomes_are_final_there_is_no_cause():
    found = account(final=False)
    assert found.cause is None and "outcomes will tell" in found.sentence


def test_no_stratum_is_named_at_the_strict_level():
    assert "site" not in account(privacy={"strict": True}).sentence
