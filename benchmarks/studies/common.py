"""What the studies share."""

import multiprocessing
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numpy as np
import polars as pl
from fairdrift.pipeline import stages
from fairdrift.pipeline.in_memory import count_frame
from fairdrift.pipeline.request import unlocked_request
from fairdrift.pipeline.simulate.world import Shape, World, standard_draw
from fairdrift.pipeline.state.cubes import Assembled
from fairdrift.schemas.config import load_settings
from fairdrift.schemas.periods import Calendar
from scipy.optimize import brentq
from scipy.special import expit

T = TypeVar("T")


def settings_for(world: World, baseline: int, threshold: float = 0.3, **sections: Any) -> dict[str, Any]:
    """Settings for a simulated world. Each of `sections` adds to the section of that name."""
    calendar = Calendar(world.length)
    last = calendar.last_day(calendar.start(calendar.index(world.start) + baseline - 1))
    usual: dict[str, Any] = {
        "name": "simulated",
        "columns": {"time": "scored_at", "score": "risk", "outcome": "died", "groups": list(world.groups)},
        "model": {"threshold": threshold, "outcome_horizon_days": 0},
        "periods": {"length": world.length, "baseline": [world.start, last]},
    }
    return usual | {
        name: usual[name] | more if isinstance(usual.get(name), dict) else more for name, more in sections.items()
    }


def counted(world: World, settings: dict[str, Any], frame: pl.DataFrame | None = None) -> Assembled:
    """The world's counts, as of the day after its last period."""
    calendar = Calendar(world.length)
    as_of = calendar.start(calendar.index(world.start) + world.periods)
    request = unlocked_request(load_settings(settings), as_of)
    return stages.assemble(request, count_frame(world.frame() if frame is None else frame, request))


def mean_for(prevalence: float, shape: Shape, spread: float) -> float:
    """The mean log-odds that gives a prevalence."""
    draws = spread * standard_draw(np.random.default_rng(0), shape, 20_000)
    return brentq(lambda mean: expit(mean + draws).mean() - prevalence, -12, 5)


@cache
def _workers() -> ProcessPoolExecutor:
    os.environ |= {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"))


def in_parallel(work: Callable[..., T], cases: Iterable[tuple[Any, ...]]) -> list[T]:
    return list(_workers().map(work, *zip(*cases, strict=True)))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)
