"""The variance that periods add to that of sampling, against known truth."""

import numpy as np
import pytest
from fairdrift.pipeline.alert.excess import Panel, estimate_excess
from fairdrift.schemas.metrics import WATCHED


def panel(excess, shared=0.0, slices=40, periods=50):
    rng = np.random.default_rng(0)
    shape = (slices, periods, len(WATCHED))
    variance = rng.uniform(0.01, 0.05, shape)
    of_slice = rng.normal(0, 1, (slices, 1, 1))
    of_period = rng.normal(0, np.sqrt(shared), shape[1:])
    return Panel(of_slice + of_period + rng.normal(0, np.sqrt(variance + excess)), variance)


@pytest.mark.parametrize("truth", [0, 0.02, 0.2])
def test_the_excess_is_found_whatever_the_periods_share(truth):
    found = estimate_excess([panel(truth, shared=0.5)], period_means=True)
    assert found.variance == pytest.approx(truth, rel=0.15, abs=0.004)
    assert (found.variance >= 0).all()
    assert (found.freedom == 39 * 49).all()


def test_with_equal_variances_it_is_the_sample_variance_less_samplings_and_one_error_more():
    figures = np.array([0.1, 0.5, -0.3, 0.9, 0.2, -0.6, 0.4, 0.0, 0.7])
    figure = np.tile(figures[None, :, None], len(WATCHED))
    found = estimate_excess([Panel(figure, np.full(figure.shape, 0.05))], period_means=False)
    assert found.variance == pytest.approx((figures.var(ddof=1) - 0.05) * (1 + np.sqrt(2 / 8)))


def test_a_missing_figure_counts_for_nothing():
    whole = panel(0.1, periods=10)
    whole.figure[:, -1] = 99
    whole.variance[:, -1] = np.inf
    found = estimate_excess([whole], period_means=True)
    without = estimate_excess([Panel(whole.figure[:, :-1], whole.variance[:, :-1])], period_means=True)
    assert found.variance == pytest.approx(without.variance)
    assert (found.freedom == without.freedom).all()
