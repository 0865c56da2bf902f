"""A run without Prefect: the stages in order. `flows/monitoring.py` wires the same stages as tasks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from datetime import date
from functools import partial
from itertools import accumulate

from ..schemas.config import SettingsLike, load_settings
from ..schemas.errors import DeliveryError
from ..schemas.settings import Settings
from . import stages
from .count.binning import Binning
from .count.counter import Counted, count_unit
from .publish.export import export
from .read.units import Unit
from .request import Request, Restatement, locked_request, unlocked_request
from .result import Result, by_output, exports_of
from .state.cubes import Assembled
from .state.history import History
from .system.threads import in_threads

Progress = Callable[[str], None]


def run(
    configs: Sequence[SettingsLike],
    as_of: date | None,
    full: bool,
    progress: Progress,
    restatement: Restatement | None = None,
) -> Result:
    result = Result()
    for folder, models in by_output(configs, result).items():
        with ExitStack() as locks:
            ready: list[stages.Results] = []
            for settings in models:
                with result.noting(settings):
                    progress(f"{settings.name}: starting, after any other run of it")
                    request = locks.enter_context(locked_request(settings, as_of, full, restatement))
                    ready.append(analyse(request, read_history(request, progress), progress))
            with result.noting(*(model.settings for model in ready)):
                progress(f"{folder.name}: publish")
                result.published += stages.publish(folder, ready) if ready else []
    with result.noting():
        stages.notify([model.request for model in result.published])
    for target, settings in exports_of(result.published):
        with result.noting(settings, kind=DeliveryError):
            progress(f"{settings.name}: export")
            export(settings, target)
    result.tell_failures()
    return result


def read_history(request: Request, progress: Progress) -> History:
    return stages.reconcile(request, stages.count(request, partial(count_here, progress)))


def analyse(request: Request, history: History, progress: Progress = lambda doing: None) -> stages.Results:
    """From the counts to the tables, touching no row or file."""
    name = request.settings.name
    assembled = stages.assemble(request, history)
    history = history.without_counts()
    progress(f"{name}: measure")
    measured = stages.measure(assembled)
    progress(f"{name}: explain")
    explained = stages.explain(assembled, measured)
    progress(f"{name}: alert")
    alerted = stages.alert(request, history, assembled, measured)
    return stages.tabulate(request, history, assembled, measured, explained, alerted)


def check(config: SettingsLike, as_of: date | None, progress: Progress) -> tuple[History, Assembled]:
    """Read and validate everything that a run would, and write nothing."""
    request = unlocked_request(load_settings(config), as_of)
    history = read_history(request, progress)
    return history, stages.assemble(request, history)


def count_here(
    progress: Progress, units: list[Unit], settings: Settings, binning: Binning, as_of: date
) -> Iterator[Counted]:
    """On this process's threads."""
    counting = in_threads(partial(count_unit, settings=settings, binning=binning, as_of=as_of), units)
    files_done = list(accumulate(unit.file_count for unit in units))
    for done, counted in zip(files_done, counting, strict=True):
        progress(f"{settings.name}: count ({done} of {files_done[-1]} files)")
        yield counted
