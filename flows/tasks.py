"""Each step of a run as a Prefect task."""

from collections.abc import Callable, Iterator
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from typing import Any, TypeVar

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.client.orchestration import get_client
from prefect.settings import PREFECT_API_URL, temporary_settings

from ..pipeline.count.counter import Counted, count_unit
from ..pipeline.read.columns import Bands
from ..pipeline.read.units import Unit
from ..pipeline.run import Runner
from ..schemas.errors import DeliveryError, FairdriftError, InputError, SourceUnavailableError, safe_message
from ..schemas.settings import Settings

T = TypeVar("T")
RETRY_DELAYS = [2.0, 5.0]
# The stages that wait on something outside the run.
_RETRIED = ("count", "notify", "export")


def _may_pass(task: Any, task_run: Any, state: Any) -> bool:
    return isinstance(state.result(raise_on_failure=False), SourceUnavailableError | DeliveryError)


@task(cache_policy=NO_CACHE, persist_result=False)
def carry_out(work: Callable[[], T]) -> T:
    """The work is opaque to Prefect, so no frame is hashed and no setting is stored."""
    try:
        return work()
    except FairdriftError:
        raise
    except Exception as error:
        # Prefect stores an exception's text, and other libraries' can quote rows.
        raise FairdriftError(safe_message(error)) from None


@dataclass
class TaskRunner(Runner):
    # Prefect sends workers the context that it submits from, and a task's holds locks, which cannot travel.
    flow_context: Context = field(default_factory=copy_context)

    def step(self, stage: str, subject: str, work: Callable[[], T]) -> T:
        self.progress(f"{subject}: {stage}")
        retries: dict[str, Any] = {
            "retries": len(RETRY_DELAYS),
            "retry_delay_seconds": RETRY_DELAYS,
            "retry_condition_fn": _may_pass,
        }
        staged = carry_out.with_options(
            name=stage, task_run_name=lambda: f"{stage} {subject}", **(retries if stage in _RETRIED else {})
        )
        return staged(work)

    def count_units(self, units: list[Unit], settings: Settings, bands: Bands, as_of: date) -> Iterator[Counted]:
        if settings.compute.dask is None or not units:
            yield from super().count_units(units, settings, bands, as_of)
            return
        try:
            from prefect_dask.task_runners import DaskTaskRunner
        except ImportError:
            raise InputError("`compute.dask` needs the `dask` extra of fairdrift.") from None
        local = {
            "n_workers": settings.compute.workers,
            "threads_per_worker": 1,
            "host": "127.0.0.1",
            "dashboard_address": None,
        }
        cluster = (
            DaskTaskRunner(cluster_kwargs=local)
            if settings.compute.dask == "local"
            else DaskTaskRunner(address=settings.compute.dask)
        )
        counting = carry_out.with_options(name="count file")
        work = [{"work": partial(count_unit, unit, settings, bands, as_of)} for unit in units]

        def on_cluster() -> list[Any]:
            # Without the address of this run's server, each worker would start a temporary one of its own.
            with temporary_settings({PREFECT_API_URL: str(get_client(sync_client=True).api_url)}), cluster:
                self.progress(f"{settings.name}: count ({len(units)} files, on Dask)")
                return [future.result() for future in [cluster.submit(counting, each) for each in work]]

        yield from self.flow_context.run(on_cluster)
