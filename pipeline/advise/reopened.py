"""A monitor as it stands, for the commands that look at its rows again. Nothing is written."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any, NamedTuple, Protocol

from ...schemas.config import SettingsLike, load_settings
from ...schemas.metrics import Metric
from ...schemas.settings import Settings
from .. import stages
from ..count.binning import Binning
from ..cube.cube import Cube
from ..cube.slices import Slice
from ..cube.timeline import Window
from ..present.passage import Passage
from ..read.units import Unit
from ..request import unlocked_request
from ..run import count_here
from ..state.cubes import Assembled
from ..state.store import Store


class Progress(Protocol):
    def __call__(self, doing: str, done: float | None = None, /) -> None:
        """`done` is the share of this step, where that is known."""


def silently(doing: str, done: float | None = None, /) -> None:
    pass


class Advice(NamedTuple):
    # What `--json` prints.
    data: Any
    passages: list[Passage]

    @property
    def summary(self) -> str:
        """The headings and sentences, without the tables and their notes."""
        prose = [passage for passage in self.passages if not passage.header]
        return "\n".join(line for passage in prose for line in (passage.title, *passage.lines, *passage.code) if line)


@dataclass(frozen=True)
class Reopened:
    settings: Settings
    as_of: date
    units: list[Unit]
    binning: Binning
    assembled: Assembled


def reopen(config: SettingsLike, progress: Callable[[str], None]) -> Reopened:
    """As of the last run, or of today if there was none. Only files that have changed since are counted."""
    settings = load_settings(config)
    store = Store(settings)
    with store.locked() if store.path.exists() else nullcontext():
        runs = store.load().runs
        request = replace(unlocked_request(settings, runs[-1].as_of if runs else None), full=False)
        source = stages.count(request, partial(count_here, progress))
        history = stages.reconcile(request, source)
    binning = source.binning.model_copy(update={"bands": source.bands})
    return Reopened(settings, request.as_of, source.found, binning, stages.assemble(request, history))


def periods_in(cube: Cube, window: Window) -> list[date]:
    return [cube.timeline.starts[position] for position in window]


def window_of(cube: Cube, periods: Iterable[date]) -> Window:
    wanted = set(periods)
    return tuple(position for position, start in enumerate(cube.timeline.starts) if start in wanted)


def withheld_slices(cube: Cube, metric: Metric, periods: Iterable[date], untouched: bool = False) -> set[Slice]:
    """Those of the whole and of each segment whose figure the gate withholds."""
    window = window_of(cube, periods)
    return {
        one
        for part in cube.parts
        for one, withheld in zip(
            part.slices, (part.untouched if untouched else part).withholds(metric, [window])[:, 0], strict=True
        )
        if withheld
    }
