"""The variance that periods have beyond that of sampling, against known truth."""

import numpy as np
import pytest
from fairdrift.pipeline.alert.excess import Panel, about_the_mean, estimate_excess, from_one_to_the_next
from fairdrift.pipeline.cube.slices import Slice, Slices
from fairdrift.pipeline.stats.arrays import allow_nan


def wards(count):
    names = [Slice("(all)", "(all)"), *(Slice("ward", str(number)) for number in range(count))]
    return Slices(names, np.zeros(count + 1, int), np.zeros(count + 1, int), {"ward": ("ward",)})


def panel(factor, added, shared=0.5):
    """Everyone and forty wards of many sizes, over fifty periods."""
    random = np.random.default_rng(0)
    sampling = np.broadcast_to(random.uniform(0.002, 0.05, (41, 1, 1)), (41, 50, 1))
    levels = random.normal(0, 1, (41, 1, 1)) + random.normal(0, np.sqrt(shared), (50, 1))
    return Panel(levels + random.normal(0, np.sqrt(factor * sampling + added)), sampling.copy())


@allow_nan()
def excess_of(panel, cases=None):
    cases = np.ones(panel.figure.shape[1]) if cases is None else np.array(cases, float)
    return estimate_excess(about_the_mean(panel, cases, np.array(0)), wards(len(panel.figure) - 1))


def alone(figures, sampling):
    figure = np.array(figures, float)[None, :, None]
    return Panel(figure, np.broadcast_to(np.reshape(sampling, (-1, 1)), figure.shape))


@pytest.mark.parametrize(("factor", "added"), [(1, 0), (1, 0.05), (4, 0), (3, 0.05)])
def test_clusters_and_what_periods_add_are_told_apart_whatever_the_wards_share(factor, added):
    found = excess_of(panel(factor, added))
    assert found.factor[1:].mean() == pytest.approx(factor, abs=0.5)
    assert found.added[1:].mean() == pytest.approx(added, abs=0.012)


def test_one_unruly_ward_does_not_blunt_the_tests_of_the_others():
    factor = np.where(np.arange(41) == 7, 30, 1)[:, None, None]
    found = panel(factor, 0)
    variance = (found.variance + excess_of(found).beyond_sampling(found.variance, 1)) / found.variance
    assert variance[7].mean() > 20 and np.median(variance[1:]) < 1.4


def test_with_equal_variances_it_is_the_sample_variance_less_samplings():
    figures = [0.1, 0.5, -0.3, 0.9, 0.2, -0.6, 0.4, 0.0, 0.7]
    assert excess_of(alone(figures, 0.05)).added.item() == pytest.approx(np.var(figures, ddof=1) - 0.05)


def test_one_wild_period_or_a_tiny_one_is_not_taken_for_the_usual():
    usual = [0.1, -0.1] * 5
    assert excess_of(alone([*usual, 3], 0.005)).added.item() < np.var([*usual, 3]) / 8
    tiny = excess_of(alone([0.1, -0.1, 0, 3], [0.003] * 3 + [0.06]), cases=[5000] * 3 + [60])
    assert tiny.added.item() < np.var([0.1, -0.1, 0, 3]) / 15


def test_a_missing_figure_counts_for_nothing():
    figures = [0.1, 0.5, -0.3, 0.9]
    found = excess_of(alone([*figures, 99], [0.05] * 4 + [np.inf]))
    assert found.added == pytest.approx(excess_of(alone(figures, 0.05)).added)


@allow_nan()
def test_a_lasting_step_does_not_pass_for_variation_from_one_period_to_the_next():
    figures = np.random.default_rng(0).normal(0, 0.2, 400) + 5 * (np.arange(400) > 200)
    variation = from_one_to_the_next(alone(figures[:-1], 0.01), alone(figures[1:], 0.01), np.ones(399))
    assert estimate_excess(variation, wards(0)).added.item() == pytest.approx(0.03, rel=0.25)
