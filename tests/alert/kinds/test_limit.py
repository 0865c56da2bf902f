"""Users' own bounds."""

import pytest
from fairdrift.pipeline.simulate.world import World

from ...support import SEX, one, simulated


def test_a_limit_is_judged_on_the_interval():
    def broken(cases, **limit):
        world = World(cases, 7, groups=SEX)
        return (
            simulated(world, limit=[{"metric": "tpr", "min": 0.52, **limit}])["alerts"]
            .select("kind", "subgroup", "severity")
            .rows()
        )

    assert broken(10_000, severity="info") == [("limit", "F", "info")]
    assert broken(10_000, min=0.4) == []
    world = World(150, 7, groups=SEX)
    few = simulated(world, limit=[{"metric": "tpr", "min": 0.52}])
    women = one(few["metrics"], metric="tpr", subgroup="F")
    assert women["value"] < 0.52 < women["upper"] and few["alerts"].is_empty()


@pytest.mark.parametrize(("flag_is", "subgroups"), [("benefit", ["F"]), ("adverse", [])])
def test_the_adverse_impact_ratio_is_of_the_favourable_result(flag_is, subgroups):
    found = simulated(
        World(5000, 7, groups=SEX),
        model={"flag_is": flag_is},
        limit=[{"metric": "adverse_impact_ratio", "min": 0.8}],
    )
    assert found["alerts"]["subgroup"].to_list() == subgroups
