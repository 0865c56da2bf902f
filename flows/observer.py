"""How the command line follows a flow run, whose parameters can only be what Prefect may store."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass

from ..pipeline.result import Result


@dataclass
class Observer:
    progress: Callable[[str], None] = lambda doing: None
    # What was published, even if part of the run failed.
    result: Result | None = None


_current: ContextVar[Observer | None] = ContextVar("observer", default=None)


def observe(progress: Callable[[str], None]) -> Observer:
    _current.set(observer := Observer(progress))
    return observer


def current_observer() -> Observer:
    """A function, since Dask pickles the flow with the names that it uses, and could not pickle the variable."""
    return _current.get() or Observer()
