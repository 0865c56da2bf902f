"""A new entry of the catalogue is measured, and tested, on its own numbers."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from fairdrift.pipeline.cube.measures import Measures
from fairdrift.pipeline.cube.slices import Slice
from fairdrift.pipeline.stats.arrays import allow_nan
from fairdrift.schemas.metrics import METRICS, POSITIVES, Metric, Scale, Watch
from scipy import stats
from scipy.special import logit

from benchmarks.studies.common import counted

from ..support import SMALL, month, settings

WOMEN = SMALL.frame().filter(pl.col("scored_at") < month(3), sex="F")


@cache
def cube():
    return counted(SMALL, settings()).cubes[0]


@allow_nan()
def level_of_women(metric, scale):
    measures = Measures(cube(), [(0, 1, 2)], cube().slices.rows, cut=0)
    return measures.level(metric, Watch(scale))[cube().slices.index(Slice("sex", "F")), 0]


@pytest.mark.parametrize(("scale", "scaled"), [(Scale.AS_IS, np.float64), (Scale.LOG_ODDS, logit)])
def test_a_new_metric_is_tested_on_its_own_value_and_interval(scale, scaled):
    metric = Metric("fnr", "FNR", "Share of the positives that are missed", lambda m: m.rate(("fn",), POSITIVES))
    missed = WOMEN.filter(died=1)["risk"] <= 0.3
    lower, upper = scaled(tuple(stats.binomtest(missed.sum(), missed.len()).proportion_ci(method="wilson")))
    level = level_of_women(metric, scale)
    assert (level.value, level.test_scale) == pytest.approx((missed.mean(), scaled(missed.mean())))
    assert np.sqrt(level.variance) == pytest.approx((upper - lower) / 3.92, rel=1e-3)


def test_a_published_metric_that_becomes_watched_is_tested_on_its_own_value():
    errors = (WOMEN["died"] - WOMEN["risk"]) ** 2
    level = level_of_women(METRICS["brier"], Scale.AS_IS)
    assert level.test_scale == pytest.approx(errors.mean())
    assert level.variance == pytest.approx(errors.var() / errors.len(), rel=0.05)
