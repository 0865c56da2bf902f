"""The order of a run's steps, written once. A `Runner` decides how each is carried out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar
from zoneinfo import ZoneInfo

from ..schemas.config import SettingsLike, load_settings
from ..schemas.errors import DeliveryError, FairdriftError, InputError, safe_message
from ..schemas.frames import Tables, plain
from ..schemas.settings import Settings
from .alert import delivery
from .count.counter import Counted, count_unit
from .job import Job
from .publish import output
from .publish.archive import archive, results_digest
from .publish.export import export
from .read.columns import Bands
from .read.units import Unit
from .system.threads import in_threads

T = TypeVar("T")


@dataclass
class Runner:
    """Carries out each step in this process, and says what it is doing to `progress`."""

    progress: Callable[[str], None] = lambda doing: None
    # Besides those of the settings.
    receivers: list[delivery.Receiver] = field(default_factory=list)

    def step(self, stage: str, subject: str, work: Callable[[], T]) -> T:
        self.progress(f"{subject}: {stage}")
        return work()

    def count_units(self, units: list[Unit], settings: Settings, bands: Bands, as_of: date) -> Iterator[Counted]:
        counting = in_threads(partial(count_unit, settings=settings, bands=bands, as_of=as_of), units)
        for done, counted in enumerate(counting, 1):
            self.progress(f"{settings.name}: count ({done} of {len(units)} files)")
            yield counted


class Result:
    """The models that were published, and what failed. One model's failure does not hold up the others."""

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.failures: list[Exception] = []

    @cached_property
    def tables(self) -> dict[str, Tables]:
        """Each published model's tables, by its name."""
        return {job.settings.name: plain(job.tables) for job in self.jobs}

    def raise_failures(self) -> None:
        for failure in self.failures:
            if not isinstance(failure, FairdriftError | OSError):
                raise failure
        if self.failures:
            kinds = {type(failure) for failure in self.failures}
            kind = (
                InputError
                if any(issubclass(k, InputError) for k in kinds)
                else DeliveryError
                if kinds == {DeliveryError}
                else FairdriftError
            )
            raise kind("\n".join(map(safe_message, self.failures)))


def today(settings: Settings) -> date:
    return datetime.now(ZoneInfo(settings.periods.timezone) if settings.periods.timezone else None).date()


def run(
    configs: Sequence[SettingsLike],
    as_of: date | None = None,
    full: bool = False,
    runner: Runner | None = None,
) -> Result:
    runner, result = runner or Runner(), Result()
    outputs: dict[Path, list[Job]] = {}
    for config in configs:
        with _noting(result, []):
            settings = load_settings(config)
            jobs = outputs.setdefault(Path(settings.output.path).resolve(), [])
            if any(job.settings.name == settings.name for job in jobs):
                raise InputError(
                    f'Two of the settings files have `name = "{settings.name}"` and one output. Rename one.'
                )
            jobs.append(Job(settings, as_of or today(settings), full))
    for folder, jobs in outputs.items():
        _run_into(folder, jobs, runner, result)
    return result


def check(config: SettingsLike, as_of: date | None = None, runner: Runner | None = None) -> Job:
    """Read and validate everything that a run would, and write nothing."""
    settings = load_settings(config)
    job = Job(settings, as_of or today(settings), full=True)
    job.count((runner or Runner()).count_units, keep=False)
    return job


def _run_into(folder: Path, jobs: list[Job], runner: Runner, result: Result) -> None:
    """The models that share an output are published together, in one swap."""
    with ExitStack() as locks:
        ready, published = [], []
        # Always in one order, so that two commands cannot each wait for the other.
        for job in sorted(jobs, key=lambda job: job.store.folder):
            with _noting(result, [job]):
                runner.progress(f"{job.settings.name}: starting, after any other run of it")
                locks.enter_context(job.store.locked())
                runner.step("count", job.settings.name, partial(job.count, runner.count_units))
                for stage in (job.measure, job.explain, job.alert):
                    runner.step(stage.__name__, job.settings.name, stage)
                job.release()
                ready.append(job)
        if ready:
            with _noting(result, ready):
                runner.step("publish", folder.name, partial(_publish, folder, ready))
                published = ready
        result.jobs += published
        for job in published:
            if receivers := [*delivery.receivers(job.settings), *runner.receivers]:
                with _noting(result, []):
                    runner.step("notify", job.settings.name, partial(_deliver, job, receivers))
        targets = {target: job.settings for job in published for target in job.settings.export}
        for target, settings in targets.items():
            with _noting(result, [job for job in published if job.settings is settings], DeliveryError):
                runner.step("export", settings.name, partial(export, settings, target))


def _publish(folder: Path, jobs: list[Job]) -> None:
    """The state goes first: if the run dies after that, the next one publishes what this one would have."""
    for job in jobs:
        job.store.save(job.state)
    with output.locked(folder):
        summaries = output.publish(folder, {job.settings.name: job.tables for job in jobs})
        archive(folder, [(job.settings, job.state, results_digest(job.state, job.tables)) for job in jobs])
    for job in jobs:
        job.summary = summaries[job.settings.name]


def _deliver(job: Job, receivers: list[delivery.Receiver]) -> None:
    if problems := job.deliver(receivers):
        raise DeliveryError(" ".join(problems))


@contextmanager
def _noting(result: Result, jobs: Iterable[Job], kind: type[FairdriftError] | None = None) -> Iterator[None]:
    """Record a failure, tell the receivers of the models that it concerns, and go on."""
    try:
        yield
    except Exception as error:
        result.failures.append(kind(str(error)) if kind and isinstance(error, FairdriftError) else error)
        for job in jobs:
            for receiver in job.settings.notify:
                delivery.send(
                    receiver, f"fairdrift {job.settings.name}: the run failed", safe_message(error), "failure"
                )
