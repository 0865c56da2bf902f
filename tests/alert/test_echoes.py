"""What one slice's change, or a change in shares, does to the others."""

import polars as pl
from fairdrift.pipeline.simulate.world import World

from ..support import SEX, month, one, simulated
from .worlds import ROW, TIME


def test_a_change_in_the_subgroups_shares_alarms_no_one():
    world = World(30_000, 9, groups={"sex": {"M": (0.5, 0.8), "F": (0.5, -0.8)}})
    tables = simulated(world, frame=world.frame().filter((TIME < month(7)) | (pl.col("sex") == "F") | (ROW % 3 == 0)))
    assert one(tables["attribution"], period=month(8), metric="prevalence", factor="sex: mix")["contribution"] < -0.04
    assert tables["alerts"].is_empty()


def test_a_shift_in_one_attributes_shares_does_not_alert_on_another():
    world = World(40_000, 9, groups={**SEX, "race": {"White": (0.5, 0), "Black": (0.5, 1)}})
    black = pl.col("race") == "Black"
    frame = world.frame().with_columns(
        sex=pl.when(black).then(pl.when(ROW % 5 > 0).then(pl.lit("F")).otherwise("sex")).otherwise("sex")
    )
    tables = simulated(world, frame=frame.filter((month(7) <= TIME) | ~black | (ROW % 3 == 0)))
    women = {"metric": "selection_rate", "subgroup": "F"}
    before = one(tables["metrics"], span="baseline", **women)
    after = one(tables["metrics"], period=month(8), **women)
    assert after["lower"] > before["upper"] + 0.02
    assert tables["alerts"].is_empty()
