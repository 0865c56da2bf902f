"""Seasons, a baseline that drifts, and a separate baseline that shows nothing of how periods vary."""

from dataclasses import replace

import numpy as np
import pytest
from fairdrift.pipeline.alert.excess import Panel
from fairdrift.pipeline.alert.seasons import fit
from fairdrift.pipeline.simulate.world import Change, World
from scipy import stats

from ..support import Project, month, one
from .worlds import BLACK, TIME, alerts, changes_in, opened

SEASONAL = World(4000, 24, season=0.4)


def test_a_fit_is_the_least_squares_line_with_its_f_test():
    time = np.arange(10.0)
    figures = 0.05 * time + np.random.default_rng(0).normal(0, 0.2, 10)
    found = fit(Panel(figures[None, :, None], np.full((1, 10, 1), 0.001)), time[:, None])
    line = stats.linregress(time, figures)
    assert found.coefficients.item() == pytest.approx(line.slope)
    assert (found.explained.item(), found.p_value.item()) == pytest.approx((line.rvalue**2, line.pvalue))


def test_seasons_alone_open_nothing():
    assert alerts(world=SEASONAL, baseline=12).is_empty()


@pytest.mark.parametrize("start", [14, 17, 20])
def test_a_step_smaller_than_the_seasons_is_found_in_its_first_month(start):
    found = alerts(Change("risk_profile", start, size=0.35), world=SEASONAL, baseline=12)
    assert found.select("kind", "opened_period", "state").rows() == [("population", month(start), "open")]


def test_a_baseline_that_drifts_is_said_to_and_the_drift_is_not_taken_for_noise():
    world = World(10_000, 16, changes=[Change("risk_profile", 0, where=BLACK, size=1.2, ramp=18)])
    found, rows = alerts(*world.changes, world=world, baseline=12), world.frame().filter(race="Black")
    said = one(found, topic="drifting_baseline", subgroup="Black")
    halves = [rows.filter(TIME.is_between(month(first), month(first + 6), "left")) for first in (0, 6)]
    early, late = ((half["risk"] > 0.3).mean() for half in halves)
    assert said["severity"] == "info"
    assert f"rate was {early:.1%} in January 2023 to June 2023 and {late:.1%} in July" in said["message"]
    assert opened(changes_in(found)) == [("fairness", "Black")]


def test_with_a_separate_baseline_the_usual_variation_is_learned_from_the_periods(tmp_path):
    """Sampling error alone would open an alert in most of these months."""
    months = []
    for seed in range(4):
        world = World(10_000, 19, wobble=0.15, changes=[Change("scores_moved", 18, size=-1.5)], seed=seed)
        project = Project(tmp_path / str(seed)).write(world.frame())
        replace(world, cases=60_000, wobble=0, seed=100).period(0).write_parquet(project.folder / "validation.parquet")
        project.configure(world, periods={"baseline": None}, baseline_source={"path": "validation.parquet"})
        months += changes_in(project.run(as_of=month(19))["alerts"])["opened_period"].unique().to_list()
    assert months.count(month(18)) == 4
    assert len(months) - 4 <= stats.binom.ppf(0.99, 4 * 18, 0.02)
