"""The simulated worlds that the alerts' tests share."""

from dataclasses import replace

import polars as pl
from fairdrift.pipeline.simulate.world import World

from benchmarks.studies.common import counted

from ..support import month, settings, simulated

WORLD = World(10_000, 10)
BLACK = {"race": "Black"}
CROSSED = {"intersections": [["sex", "race"]]}
ROW = pl.int_range(pl.len())
TIME = pl.col("scored_at")
# The last two months of the small world.
LATE = TIME >= month(4)


def alerts(*changes, world=WORLD, **more):
    return simulated(replace(world, changes=changes), **more)["alerts"]


def changes_in(found):
    return found.filter(topic="change")


def opened(found):
    return sorted(found.select("kind", "subgroup").rows())


def cube_of(world, frame=None, **sections):
    """With a baseline of three months."""
    return counted(world, settings(world, **sections), frame).cubes[0]
