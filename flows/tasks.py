"""Each stage of a run as a Prefect task."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, ParamSpec, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.utilities.annotations import quote

from ..pipeline import stages
from ..pipeline.count.counter import count_unit
from ..pipeline.publish.export import export as export_output
from ..pipeline.system.caching import cached_property
from ..schemas.errors import DeliveryError, FairdriftError, SourceUnavailableError, safe_message
from .observer import current_observer

P = ParamSpec("P")
T = TypeVar("T")
RETRY_DELAYS = [2.0, 5.0]


@dataclass(frozen=True)
class Stage(Generic[P, T]):
    """A stage's task. Prefect hashes, walks and stores none of its values."""

    work: Callable[P, T]
    # For a stage that waits on something outside the run.
    retried: bool = False

    @cached_property
    def task(self) -> Task[..., T]:
        work = self.work

        def guarded(arguments: tuple[Any, ...]) -> T:
            try:
                return work(*arguments)  # pyright: ignore[reportCallIssue]
            except FairdriftError:
                raise
            except Exception as error:
                # Prefect stores an exception's text, and other libraries' can quote rows.
                raise FairdriftError(safe_message(error)) from None

        retries = {"retries": len(RETRY_DELAYS), "retry_delay_seconds": RETRY_DELAYS, "retry_condition_fn": _may_pass}
        options: dict[str, Any] = retries if self.retried else {}
        return Task(guarded, name=work.__name__, cache_policy=NO_CACHE, persist_result=False, **options)

    def __call__(self, subject: str, /, *arguments: P.args, **_: P.kwargs) -> T:
        """Run it for a model or an output, whose name is shown beside the task's."""
        current_observer().progress(f"{subject}: {self.task.name}")
        return self.task.with_options(task_run_name=lambda: f"{self.task.name} {subject}")(quote(arguments))


def _may_pass(task: Any, task_run: Any, state: Any) -> bool:
    return isinstance(state.result(raise_on_failure=False), SourceUnavailableError | DeliveryError)


count = Stage(stages.count, retried=True)
count_file = Stage(count_unit)
reconcile = Stage(stages.reconcile)
assemble = Stage(stages.assemble)
measure = Stage(stages.measure)
explain = Stage(stages.explain)
alert = Stage(stages.alert)
tabulate = Stage(stages.tabulate)
publish = Stage(stages.publish)
notify = Stage(stages.notify, retried=True)
export = Stage(export_output, retried=True)
