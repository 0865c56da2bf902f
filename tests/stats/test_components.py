"""The score statistics, against the classical tests that they contain."""

import numpy as np
import pytest
from fairdrift.pipeline.stats.arrays import allow_nan
from fairdrift.pipeline.stats.components import distribution_change, risk_change
from scipy import stats
from scipy.special import expit

from .support import Z, bell

BASE = np.array([30.0, 50, 80, 40, 10])
NOW = np.array([10.0, 30, 45, 45, 20])
CASES = BASE.sum() + NOW.sum()


def test_the_first_statistic_is_wilcoxons():
    rows = [np.repeat(np.arange(5), counts.astype(int)) for counts in (NOW, BASE)]
    expected = stats.norm.isf(stats.mannwhitneyu(*rows, use_continuity=False, alternative="greater").pvalue)
    assert distribution_change(BASE, NOW).z[0] == pytest.approx(expected * np.sqrt(CASES / (CASES - 1)))


@pytest.mark.parametrize("bins", [2, 3, 4])
@allow_nan()
def test_with_as_many_degrees_as_the_bins_allow_they_sum_to_pearsons_chi_square(bins):
    found = distribution_change(BASE[:bins], NOW[:bins])
    pearson = stats.chi2_contingency([BASE[:bins], NOW[:bins]], correction=False)
    assert (found.chi_square, found.freedom, found.p_value) == pytest.approx(
        (pearson.statistic, bins - 1, pearson.pvalue)
    )


def test_the_level_of_risk_is_mantel_and_haenszels_statistic():
    base_positives = np.array([2.0, 8, 20, 18, 6])
    positives = np.array([2.0, 7, 18, 25, 15])
    bins = stats.hypergeom(*(n.astype(int) for n in (BASE + NOW, base_positives + positives, NOW)))
    expected = (positives - bins.mean()).sum() / np.sqrt(bins.var().sum())
    assert risk_change(base_positives, BASE, positives, NOW).z[0] == pytest.approx(expected)


def test_without_a_change_the_statistics_are_independent_and_standard():
    rng = np.random.default_rng(0)
    base, now = (rng.multinomial(n, bell(1), 4000) for n in (3000, 800))
    base_positives, positives = (rng.binomial(cases, expit(Z)) for cases in (base, now))
    for found in (distribution_change(1.0 * base, 1.0 * now), risk_change(base_positives, base, positives, now)):
        assert found.z.T @ found.z / 4000 == pytest.approx(np.eye(found.z.shape[1]), abs=0.08)


@allow_nan()
def test_an_empty_side_is_not_tested():
    found = distribution_change(BASE, 0 * NOW)
    assert (found.freedom, found.p_value) == (0, 1)
