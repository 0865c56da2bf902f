"""Calibration fits, against row-level fits and known curves."""

import numpy as np
import polars as pl
import pytest
from fairdrift.pipeline.simulate.world import World
from fairdrift.pipeline.stats.arrays import allow_nan
from fairdrift.pipeline.stats.calibration import Calibration
from fairdrift.schemas.names import Status
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from ..support import SEX, one, simulated
from .support import AXIS, Z, bell


def test_calibration_matches_a_row_level_fit():
    world = World(10_000, 4, groups=SEX)
    frame = world.frame()
    frame = frame.with_columns(risk=expit(1.4 * logit(frame["risk"].to_numpy()) + 0.2))
    y, z = frame["died"].to_numpy(), logit(frame["risk"].to_numpy())
    metrics = simulated(world, 4, frame)["metrics"]
    # On this many rows, the default penalty is far below the tolerance.
    slope = LogisticRegression(tol=1e-8).fit(z[:, None], y).coef_[0, 0]
    intercept = brentq(lambda a: (y - expit(z + a)).sum(), -3, 3)
    assert one(metrics, metric="calibration_slope")["value"] == pytest.approx(slope, abs=0.005)
    assert one(metrics, metric="calibration_intercept")["value"] == pytest.approx(intercept, abs=0.005)
    near = frame.filter(pl.col("risk").is_between(0.2, 0.42))
    local = LogisticRegression(tol=1e-8).fit(logit(near["risk"].to_numpy())[:, None], near["died"])
    at_threshold = local.predict_proba([[logit(0.3)]])[0, 1]
    assert one(metrics, metric="risk_at_threshold")["value"] == pytest.approx(at_threshold, abs=0.005)


def calibration(cases, log_odds):
    return Calibration((cases * expit(log_odds))[None], cases[None], AXIS)


def test_the_risk_at_a_score_follows_a_bend_that_the_overall_fit_misses():
    def bent(z):
        return z + 0.8 * expit(3 * (z + 1))

    fits = calibration(bell(500_000), bent(Z))
    z = np.array([-0.4])
    risk = fits.risk_at(z)
    assert risk.status == [Status.ok] and risk.log_odds == pytest.approx(bent(z), abs=0.01)
    assert fits.overall.at(fits.terms(z))[0] != pytest.approx(bent(z), abs=0.03)


@pytest.mark.parametrize(
    ("log_odds", "z", "status"),
    [(Z, 2.9, "no_overlap"), (-Z, -1, "no_overlap"), (Z - np.inf, -1, "undefined"), (1e6 * (Z + 1), -1, "too_few")],
    ids=["no scores near", "falling", "one class", "separation"],
)
@allow_nan()
def test_a_risk_that_cannot_be_known_has_its_reason(log_odds, z, status):
    assert calibration(bell(2000), log_odds).risk_at(np.array([z])).status == [Status[status]]


def test_rows_that_are_taken_keep_their_own_fits():
    cases = np.array([bell(5000), bell(5000)])
    both = Calibration(cases * expit([Z, Z + 1]), cases, AXIS)
    assert both.take(np.array([1, 1, 0])).fitted == pytest.approx(expit([Z + 1, Z + 1, Z]), abs=1e-3)
