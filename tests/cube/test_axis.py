"""The score axis, against the rows that it was built from."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import logit

from benchmarks.studies.common import counted

from ..support import SMALL, month, settings

WORLD = replace(SMALL, cases=3000)
FRAME = WORLD.frame()


def cube_of(frame, **sections):
    return counted(WORLD, settings(**sections), frame).cubes[0]


def test_each_coarse_bin_holds_the_cases_between_its_edges_and_the_threshold_is_one():
    cube = cube_of(FRAME)
    bins = cube.axis.coarse
    assert (
        cube.periods.scores[cube.slices.whole].sum(0).tolist()
        == np.histogram(FRAME["risk"], bins.edge_score)[0].tolist()
    )
    assert bins.edge_score[bins.cuts].tolist() == [0.3]
    assert bins.edge_z[bins.cuts] == pytest.approx([logit(0.3)], abs=1e-5)


def test_the_centre_the_spread_and_the_twentieths_are_the_baselines():
    later = pl.col("scored_at") >= month(3)
    axis = cube_of(FRAME.with_columns(risk=pl.when(later).then(pl.col("risk") / 2).otherwise("risk"))).axis
    baseline = FRAME.filter(~later)["risk"].to_numpy()
    assert (axis.centre, axis.spread) == pytest.approx((logit(baseline).mean(), logit(baseline).std()), abs=0.002)
    edges = axis.coarse.edge_score[axis.quantile_starts]
    reached = [np.mean(baseline <= edge) for edge in edges if edge != 0.3]
    assert reached == pytest.approx(np.arange(20) / 20, abs=0.012)


@pytest.mark.parametrize(("flag_when", "threshold"), [(">", 4), (">=", 5)])
def test_a_discrete_score_is_ranked_and_cut_midway_between_two_values(flag_when, threshold):
    frame = FRAME.with_columns(risk=(10 * pl.col("risk")).ceil().clip(1, 7))
    axis = cube_of(frame, model={"threshold": threshold, "flag_when": flag_when, "score_range": [1, 10]}).axis
    baseline = frame.filter(pl.col("scored_at") < month(3))["risk"]
    mid_ranks = np.unique(baseline.rank().to_numpy()) / (baseline.len() + 1)
    assert axis.is_discrete and axis.coarse.z == pytest.approx(logit(mid_ranks))
    assert axis.coarse.edge_z[axis.coarse.cuts] == pytest.approx([logit(mid_ranks[3:5]).mean()])
