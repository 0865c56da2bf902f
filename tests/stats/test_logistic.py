"""The batched logistic fit, against scikit-learn and scipy."""

import numpy as np
import pytest
from fairdrift.pipeline.stats.arrays import allow_nan
from fairdrift.pipeline.stats.logistic import fit_logistic, powers
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

X = np.linspace(-2, 2, 15)
DESIGN = powers(X, 2)


def draw(rows, x=X):
    rng = np.random.default_rng(0)
    trials = rng.integers(50, 400, (rows, X.size)).astype(float)
    return rng.binomial(trials.astype(int), expit(-1 + 1.2 * x - 0.2 * x**2)).astype(float), trials


def by_scikit_learn(design, successes, trials):
    model = LogisticRegression(C=1e12, fit_intercept=False, tol=1e-10, solver="newton-cholesky")
    outcomes = np.repeat([1, 0], len(design))
    return model.fit(np.vstack([design, design]), outcomes, np.concatenate([successes, trials - successes])).coef_[0]


def test_rows_that_share_a_design_each_get_their_own_maximum():
    successes, trials = draw(4)
    fit = fit_logistic(DESIGN, successes, trials)
    expected = [by_scikit_learn(DESIGN, *row) for row in zip(successes, trials, strict=True)]
    assert fit.converged.all() and fit.coefficients == pytest.approx(np.array(expected), abs=2e-4)


def test_each_row_can_have_a_design_of_its_own():
    x = X * np.array([[0.5], [1], [1.5]])
    successes, trials = draw(3, x)
    designs = powers(x, 2)
    expected = [by_scikit_learn(*row) for row in zip(designs, successes, trials, strict=True)]
    assert fit_logistic(designs, successes, trials).coefficients == pytest.approx(np.array(expected), abs=2e-4)


def test_an_offset_is_not_fitted():
    successes, trials = draw(1)
    expected = brentq(lambda a: (successes - trials * expit(a + X)).sum(), -5, 5)
    fit = fit_logistic(powers(X, 0), successes, trials, offset=X)
    assert fit.coefficients[0, 0] == pytest.approx(expected, abs=2e-4)


def test_a_two_by_two_table_gives_the_log_odds_ratio_and_woolfs_variance():
    fit = fit_logistic(powers(np.array([0.0, 1.0]), 1), np.array([20.0, 45.0]), np.array([100.0, 120.0]))
    assert fit.at(np.array([0, 1])) == pytest.approx(
        (np.log(45 * 80 / (75 * 20)), 1 / 20 + 1 / 80 + 1 / 45 + 1 / 75), abs=1e-4
    )


def test_a_kernel_weights_the_fit_and_the_sandwich_matches_its_scatter():
    kernel = np.exp(-0.5 * (X / 0.6) ** 2)
    trials = np.full(X.size, 300.0)
    successes = np.random.default_rng(0).binomial(300, expit(X - 1), (4000, X.size)).astype(float)
    fit = fit_logistic(DESIGN, successes, trials, kernel)
    expected = by_scikit_learn(DESIGN, successes[0] * kernel, trials * kernel)
    assert fit.coefficients[0] == pytest.approx(expected, abs=2e-4)
    assert np.diag(fit.covariance.mean(0)) == pytest.approx(fit.coefficients.var(0), rel=0.08)


def test_a_far_start_reaches_the_same_maximum():
    successes, trials = draw(1)
    fit = fit_logistic(DESIGN, successes, trials, start=np.array([6.0, -4, 2]))
    assert fit.coefficients[0] == pytest.approx(by_scikit_learn(DESIGN, successes[0], trials[0]), abs=2e-4)


def test_separated_empty_and_one_class_rows_stay_finite_and_leave_the_others_alone():
    (sound,), (trials,) = draw(1)
    successes = np.array([sound, trials * (X > 0.1), 0 * trials, 0 * trials])
    fit = fit_logistic(DESIGN, successes, np.array([trials, trials, trials, 0 * trials]))
    assert np.isfinite(fit.coefficients).all() and np.isfinite(fit.covariance).all()
    assert fit.coefficients[0] == pytest.approx(by_scikit_learn(DESIGN, sound, trials), abs=2e-4)
    assert fit.covariance[1, 1, 1] > 1000 * fit.covariance[0, 1, 1]
    assert not fit.converged[2:].any()


@allow_nan()
def test_a_singular_row_is_undefined_and_does_not_stop_the_others():
    (successes,), (trials,) = draw(1)
    collinear = np.column_stack([np.ones(X.size), 2.0**40 * np.sign(X), 2.0**40 * np.sign(X)])
    fit = fit_logistic(np.array([DESIGN, collinear]), successes, trials)
    assert fit.converged.tolist() == [True, False]
    assert fit.coefficients[0] == pytest.approx(by_scikit_learn(DESIGN, successes, trials), abs=2e-4)
