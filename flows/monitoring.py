"""The flow."""

from datetime import date
from pathlib import Path

from prefect import flow

from ..pipeline.run import Result, run
from .announce import EVENTS, summary_artifact
from .observer import current_observer
from .tasks import TaskRunner


@flow(name="fairdrift", persist_result=False)
def monitor(config: str | Path | list[str | Path], as_of: date | None = None, full: bool = False) -> Result:
    """Monitor the models of one or more settings files.

    It takes paths, since Prefect stores a flow's parameters. The result's `tables` are by model name.
    """
    watching = current_observer()
    configs = config if isinstance(config, list) else [config]
    watching.result = result = run(configs, as_of, full, TaskRunner(watching.progress, [EVENTS]))
    for job in result.jobs:
        summary_artifact(job)
    result.raise_failures()
    return result
