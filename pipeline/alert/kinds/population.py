"""`population` alerts: the subgroups of the whole, or of one segment, moved together."""

from collections.abc import Iterator

from ..changes import find_changes
from ..monitored import Monitored
from ..record import Alert


def find(monitored: Monitored) -> Iterator[Alert]:
    return find_changes(monitored, "population")
