"""What a folder or a glob takes in, followed one name at a time, so that it means the same wherever files are kept."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from . import storage
from .kinds import kind_of
from .partitions import is_partition

_ANY_DEPTH = "**"
# `~$` starts the lock file of a workbook that is open.
_HIDDEN = ("_", ".", "~$")


@dataclass(frozen=True)
class Pattern:
    """The ways in which a path can go on from some folder and match. It is false if there are none."""

    ways: frozenset[tuple[str, ...]]

    def __bool__(self) -> bool:
        return bool(self.ways)

    def takes(self, name: str) -> bool:
        """Whether a file of this name matches. A hidden one does only if the pattern spells out its first character."""
        return any(part[0] == name[0] or not name.startswith(_HIDDEN) for part in self.matching(name))

    def matching(self, name: str) -> list[str]:
        """The last parts of the pattern that the name fits, hidden or not."""
        return [way[0] for way in self._next() if len(way) == 1 and fnmatchcase(name, way[0])]

    def inside(self, name: str, is_table: bool = False) -> "Pattern":
        """What is left to match in a folder of this name."""
        # Writers keep markers and unfinished work under such names.
        is_hidden = name.startswith(("_", ".")) and not is_partition(name)
        return Pattern(frozenset()) if is_hidden else self.inside_if_shown(name, is_table)

    def inside_if_shown(self, name: str, is_table: bool = False) -> "Pattern":
        """The same, were no folder hidden."""
        # Where a pattern ends at a folder that is a piece of data, as Spark's `june.parquet/` is, it takes all of it.
        if (is_table or is_partition(name) or kind_of(name)) and self.takes(name):
            return EVERYTHING
        ways = {way if way[0] == _ANY_DEPTH else way[1:] for way in self._next() if fnmatchcase(name, way[0])}
        return Pattern(frozenset(ways - {()}))

    def takes_path(self, parts: Sequence[str]) -> bool:
        *folders, name = parts
        pattern = self
        for folder in folders:
            pattern = pattern.inside(folder)
        return pattern.takes(name)

    def _next(self) -> set[tuple[str, ...]]:
        """`**` may also stand for no folder at all."""
        ways = set(self.ways)
        for way in self.ways:
            while len(way) > 1 and way[0] == _ANY_DEPTH:
                way = way[1:]
                ways.add(way)
        return ways


EVERYTHING = Pattern(frozenset({(_ANY_DEPTH,)}))


def split(path: str) -> tuple[str, Pattern]:
    """The folder above the first wildcard, and the rest. A folder that exists is no wildcard, whatever its name."""
    parts = path.split("/")
    for depth, part in enumerate(parts):
        if glob.has_magic(part) and storage.some_names_in("/".join(parts[: depth + 1])) is None:
            root = "/".join(parts[:depth]) or ("/" if depth else ".")
            return root, Pattern(frozenset({tuple(parts[depth:])}))
    return path, EVERYTHING


def only(name: str) -> Pattern:
    return Pattern(frozenset({(glob.escape(name),)}))
