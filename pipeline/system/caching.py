"""Values that an object works out once."""

import functools
from contextlib import nullcontext
from typing import TypeVar

T = TypeVar("T")


class cached_property(functools.cached_property[T]):
    """As from Python 3.12. Before that, all objects share one lock, and threads wait on each other for nothing."""

    def __set_name__(self, owner: type, name: str) -> None:
        super().__set_name__(owner, name)
        self.lock = nullcontext()
