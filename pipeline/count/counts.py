"""Counts: a frame for each tally. They add up, so a key may stand in several rows until they are summed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any, TypeVar

import polars as pl

from ..system.caching import cached_property
from .tallies import BIN, CUT_OFF, DAYS, SCORES, TALLIES, TREATED, Tally

# Summing this many parts at once spreads its overhead, and holds few enough of them in memory.
SUMMED_AT_ONCE = 32
Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)


@dataclass(frozen=True, eq=False)
class Counts:
    # By the tally's name. One that is absent is empty.
    frames: Mapping[str, pl.DataFrame] = field(default_factory=dict)

    def __getitem__(self, tally: Tally) -> pl.DataFrame:
        return self.frames[tally.name] if tally.name in self.frames else pl.DataFrame(schema=tally.columns)

    def each(self, change: Callable[[Tally, pl.DataFrame], pl.DataFrame]) -> "Counts":
        return Counts({tally.name: change(tally, self[tally]) for tally in TALLIES if tally.name in self.frames})

    def only(self, periods: Iterable[date]) -> "Counts":
        among = pl.col("period").is_in(list(periods))
        return self.each(lambda _, frame: frame.filter(among))

    def without(self, periods: Iterable[date]) -> "Counts":
        if not (periods := list(periods)):
            return self
        among = pl.col("period").is_in(periods).fill_null(False)
        return self.each(lambda _, frame: frame.filter(~among))

    def summed(self) -> "Counts":
        """One row for each key."""
        return self.each(lambda tally, frame: frame.group_by(*tally.keys).agg(pl.col(*tally.sums).sum()))

    @cached_property
    def unbinned(self) -> pl.DataFrame:
        """The scores' tally without its bins and thresholds: few rows, which do not depend on the grid."""
        keys = [key for key in SCORES.keys if key not in ("strictest_passed", *CUT_OFF, *TREATED, *BIN)]
        return self[SCORES].lazy().group_by(keys).agg(pl.col(*SCORES.sums).sum()).collect()

    @property
    def is_weighted(self) -> bool:
        return self[SCORES].schema["score_sum"].is_float()

    @property
    def grids(self) -> set[int]:
        return set(self[SCORES]["grid"].unique())

    @property
    def versions(self) -> set[str]:
        return set(self.unbinned["version"].unique())


def without_last_digits(sums: Frame) -> Frame:
    """Those of weighted sums depend on the order in which the rows came."""
    return sums.cast({pl.Float64: pl.Float32})


def totals(frame: pl.DataFrame, *keys: str, of: str = "cases") -> list[tuple[Any, ...]]:
    """Each combination of the keys, followed by one of its sums."""
    return frame.group_by(keys).agg(pl.col(of).sum()).rows()


def together(parts: Iterable[Counts]) -> Counts:
    frames: dict[str, list[pl.DataFrame]] = defaultdict(list)
    for part in parts:
        for name, frame in part.frames.items():
            frames[name] += [frame] * (frame.height > 0)
    return Counts(
        {name: pl.concat(found, how="vertical_relaxed", rechunk=False) for name, found in frames.items() if found}
    )


def merged(parts: Iterable[Counts]) -> Counts:
    """`together`, but summing the parts of the same periods as they come, so that memory does not follow files."""
    by_stretch: dict[tuple[Any, Any], list[Counts]] = defaultdict(list)

    def sum_up(alike: list[Counts]) -> None:
        if len(alike) > 1:
            alike[:] = [together(alike).summed()]

    latest: list[Counts] = []
    for part in parts:
        periods = part[DAYS]["period"]
        alike = by_stretch[periods.min(), periods.max()]
        if alike is not latest or len(alike) >= SUMMED_AT_ONCE:
            sum_up(latest)
        alike.append(part)
        latest = alike
    sum_up(latest)
    return together(alike[0] for alike in by_stretch.values())
