"""A figure's movement from the baseline, its variance, and what is watched."""

import subprocess
import sys

import numpy as np
import pytest
from fairdrift.pipeline.alert.watch import movement_from, rate_change
from fairdrift.pipeline.simulate.world import Change
from fairdrift.pipeline.stats.arrays import allow_nan
from fairdrift.pipeline.stats.levels import Level
from fairdrift.schemas.metrics import WATCHED
from scipy import stats

from ..support import ROOT
from .worlds import BLACK, alerts, opened


@pytest.mark.parametrize(("before", "after"), [((300, 1000), (90, 200)), ((50, 500), (0, 100)), ((8, 10), (3, 12))])
def test_a_rates_z_is_the_likelihood_ratio_tests(before, after):
    (base_part, base_n), (part, n) = before, after
    delta, variance = rate_change(np.array(base_part / base_n), np.array(base_n), np.array(part / n), np.array(n))
    # Each side gains one case at the common rate.
    common = (base_part + part + 0.5) / (base_n + n + 1)
    table = np.array([[base_part, base_n - base_part], [part, n - part]]) + np.array([common, 1 - common])
    deviance = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    assert delta == pytest.approx(np.log(table[1, 0] * table[0, 1] / (table[1, 1] * table[0, 0])))
    assert delta**2 / variance == pytest.approx(deviance)


def test_an_unchanged_rate_has_walds_variance():
    with allow_nan():
        delta, variance = rate_change(np.array(0.5), np.array(399), np.array(0.5), np.array(99))
    assert (delta, variance) == pytest.approx((0, 2 / 200 + 2 / 50))


@pytest.mark.parametrize(
    ("figure", "own_variance", "expected"),
    [(0.7, 0.009, (-0.1, 0.010)), (0.7, 0.0001, (-0.1, 0.005)), (np.nan, 0.009, (0, np.inf))],
    ids=["variances add", "a quarter of the cases has at least four times the variance", "no figure is no test"],
)
def test_another_figures_movement_is_a_plain_difference(figure, own_variance, expected):
    def level(*fields):
        return Level(*(np.full(len(WATCHED), field) for field in fields))

    movement = movement_from(level(0.8, 0.8, 0.001, 400), level(figure, figure, own_variance, 100))
    auc = WATCHED.index("auc")
    assert (movement.delta[auc], movement.variance[auc]) == pytest.approx(expected)


def test_a_tolerance_decides_what_matters():
    change = Change("scores_moved", 7, where=BLACK)
    assert opened(alerts(change, alerts={"tolerance": dict.fromkeys(WATCHED, 0.04)})) == [("fairness", "Black")]
    assert opened(alerts(change, alerts={"tolerance": dict.fromkeys(WATCHED, 0.9)})) == []


# The catalogue is read on import, so it is changed in a process of its own. Only the new metric can matter.
NEWLY_WATCHED = """
import sys
from fairdrift.schemas import metrics

name, scale = sys.argv[1:]
tolerance = dict.fromkeys(metrics.WATCHED, 1)
metrics.WATCHES[name] = metrics.Watch(metrics.Scale[scale])
metrics.WATCHED = tuple(metrics.WATCHES)

from fairdrift.pipeline.simulate.world import Change, World
from tests.support import one, simulated

world = World(10_000, 9, changes=[Change("outcomes_moved", 7, where={"race": "Black"}, size=1)])
tables = simulated(world, alerts={"tolerance": tolerance})
assert 0 < one(tables["detectable"], metric=name, span="last_3", subgroup="Black")["smallest_rise"] < 0.5
print(one(tables["alerts"], subgroup="Black")["message"])
"""


@pytest.mark.parametrize(
    ("name", "scale", "told"),
    [("npv", "RATE", "NPV fell from"), ("calibration_intercept", "AS_IS", "calibration intercept rose from")],
)
def test_a_newly_watched_metric_is_tested_published_and_told(name, scale, told):
    done = subprocess.run([sys.executable, "-c", NEWLY_WATCHED, name, scale], cwd=ROOT, capture_output=True, text=True)
    assert told in done.stdout, done.stderr
