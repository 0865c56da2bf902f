"""Intervals, against published and simulated answers."""

import numpy as np
import pytest
from fairdrift.pipeline.stats.arrays import allow_nan
from fairdrift.pipeline.stats.intervals import difference, normal, ratio, wilson
from scipy import stats


def test_intervals_match_newcombes_worked_example():
    """Newcombe (1998), example (a): 56/70 against 48/80."""
    a, b = wilson(np.array(56 / 70), np.array(70)), wilson(np.array(48 / 80), np.array(80))
    assert (a.lower, a.upper) == pytest.approx(tuple(stats.binomtest(56, 70).proportion_ci(method="wilson")))
    assert (difference(a, b).lower, difference(a, b).upper) == pytest.approx((0.0524, 0.3339), abs=1e-4)


def test_the_ratios_interval_covers_the_true_ratio():
    rng = np.random.default_rng(0)
    found = ratio(*(wilson(rng.binomial(n, p, 5000) / n, np.array(n)) for n, p in ((80, 0.2), (300, 0.5))))
    assert np.mean((found.lower <= 0.4) & (found.upper >= 0.4)) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize(("count", "n"), [(0, 20), (1, 29), (15, 148), (20, 20)])
def test_wilsons_interval_is_scipys(count, n):
    found = wilson(np.array(count / n), np.array(n))
    assert (found.lower, found.upper) == pytest.approx(tuple(stats.binomtest(count, n).proportion_ci(method="wilson")))


def test_a_normal_interval_stays_within_its_bounds():
    found = normal(np.array(0.1), np.array(0.04), 0, 1)
    assert (found.lower, found.upper) == pytest.approx((0, stats.norm.ppf(0.975, 0.1, 0.2)))


@allow_nan()
def test_a_ratio_to_what_could_be_nothing_has_no_upper_end():
    found = ratio(wilson(np.array(0.5), np.array(100)), normal(np.array(0.1), np.array(0.04), 0, 1))
    assert found.value == 5 and 0 < found.lower < 5 and np.isnan(found.upper)
