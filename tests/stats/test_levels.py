"""Figures on the scale on which they are tested."""

import numpy as np
import pytest
from fairdrift.pipeline.stats.arrays import allow_nan
from fairdrift.pipeline.stats.intervals import Figure
from fairdrift.pipeline.stats.levels import auc_level, interval_level, rate_level, score_level
from scipy import stats
from scipy.special import expit

from .support import Z, bell, classes


@allow_nan()
def test_a_rate_of_nothing_has_finite_log_odds_and_no_cases_have_none():
    level = rate_level(np.array([0.0, 0.0]), np.array([20.0, 0.0]))
    assert (level.test_scale[0], level.variance[0]) == pytest.approx((np.log(0.5 / 20.5), 2 + 1 / 20.5))
    assert np.isnan(level.test_scale[1])


@pytest.mark.parametrize("in_log_odds", [False, True])
def test_an_interval_gives_back_the_variance_that_made_it(in_log_odds):
    ends = np.array([0.4, *stats.norm.interval(0.95, 0.4, 0.1)])
    level = interval_level(Figure(*(expit(ends) if in_log_odds else ends)), np.array([10, 9]), in_log_odds)
    assert (level.test_scale[0], level.variance) == pytest.approx((0.4, 0.01))
    assert np.isnan(level.test_scale[1])


def test_the_scores_level_is_the_mean_of_z_with_its_variance():
    counts = bell(500).round()
    rows = np.repeat(Z, counts.astype(int))
    level = score_level(np.array(0.2), counts, Z, 1.2)
    assert (level.value, level.test_scale, level.variance) == pytest.approx((0.2, rows.mean(), rows.var() / rows.size))


def test_auc_has_delongs_variance_from_every_pair():
    negatives, positives = (counts.round() for counts in classes(bell(600)))
    low, high = (np.repeat(Z, counts.astype(int)) for counts in (negatives, positives))
    wins = (np.sign(high[:, None] - low) + 1) / 2
    variance = wins.mean(1).var() / high.size + wins.mean(0).var() / low.size
    level = auc_level(positives, negatives)
    assert (level.test_scale, level.variance) == pytest.approx((wins.mean(), variance))


def test_classes_wholly_apart_are_not_taken_as_certain():
    level = auc_level(np.array([0.0, 50]), np.array([50.0, 0]))
    assert level.value == 1 and level.variance > 0
