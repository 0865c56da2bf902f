"""The stages of a run, free of Prefect. `evaluate` runs them on a frame in memory."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .in_memory import evaluate

__all__ = ["evaluate"]


def __getattr__(name: str) -> Any:
    # On first use, so that commands that only read the state do not wait for pandera to load.
    if name == "evaluate":
        from .in_memory import evaluate

        return evaluate
    raise AttributeError(name)
