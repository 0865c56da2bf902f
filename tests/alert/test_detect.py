"""The budget, and how it is split."""

import pytest
from fairdrift.pipeline.alert.detect import split_budget
from fairdrift.pipeline.simulate.world import World
from fairdrift.schemas.metrics import WATCHED

from benchmarks.studies.alerts import false_alerts


def test_the_tests_levels_add_up_to_the_budget():
    # A family of two is one test, and one of one or none is no test.
    alpha = split_budget(0.02, totals=2, family_sizes=[2, 5, 1, 0])
    tests_per_slice = 3 * len(WATCHED)
    assert 2 * tests_per_slice * alpha.of_total == pytest.approx(0.004)
    assert (1 + 5) * tests_per_slice * alpha.of_gap == pytest.approx(0.016)


def test_with_no_gaps_the_total_has_the_whole_budget():
    assert 3 * len(WATCHED) * split_budget(0.02, totals=1, family_sizes=[1]).of_total == pytest.approx(0.02)


@pytest.mark.parametrize("wobble", [0, 0.2])
def test_unchanged_months_stay_within_the_budget(wobble):
    counts = [false_alerts(World(2000, 27, wobble=wobble, seed=seed), 3, seed % 2 == 0) for seed in range(12)]
    months, any_kind, fairness = map(sum, zip(*counts, strict=True))
    assert (fairness if wobble else any_kind) <= 0.02 * months
