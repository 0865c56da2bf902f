"""Threads for work that numpy, polars and DuckDB do without holding the interpreter."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

import polars as pl

S = TypeVar("S")
T = TypeVar("T")
# Beyond this many, they mostly wait for the interpreter, and each holds a batch in memory.
_MOST_THREADS = 4


def in_threads(work: Callable[[S], T], items: Sequence[S]) -> Iterator[T]:
    """`map`, on as many threads as polars uses. If one item fails, those not yet begun are dropped."""
    threads = min(pl.thread_pool_size(), _MOST_THREADS, len(items))
    if threads <= 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        # A copy of the caller's context carries numpy's handling of undefined results.
        contexts = [copy_context() for _ in items]
        yield from pool.map(lambda context, item: context.run(work, item), contexts, items)
