"""The slices of one version: who is in each, what it is a part of, and whom it is compared with."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, SupportsInt

import numpy as np

from ...schemas.names import ALL
from ..stats.arrays import Array
from ..system.caching import cached_property


class Slice(NamedTuple):
    attribute: str
    subgroup: str
    segment: str = ALL

    def __str__(self) -> str:
        return self.who + in_segment(self.segment)

    @property
    def key(self) -> dict[str, Any]:
        """As the columns of a table."""
        return self._asdict()

    @property
    def who(self) -> str:
        """Where the segment goes without saying."""
        return "everyone" if self.attribute == ALL else f"{self.attribute} = {self.subgroup}"


def in_segment(segment: str) -> str:
    return "" if segment == ALL else f" in segment {segment}"


@dataclass(frozen=True, eq=False)
class Family:
    """The subgroups into which one attribute divides one parent. Each case of the parent is in exactly one."""

    attribute: str
    # One column, or those of an intersection.
    columns: tuple[str, ...]
    parent: int
    rows: Array

    @property
    def is_plain(self) -> bool:
        return len(self.columns) == 1


@dataclass(frozen=True, eq=False)
class Slices:
    """In the order of the first axis of a cube's arrays. A slice's place on that axis is its row.

    They are those of the whole, those of one segment, or all of them jointly. Jointly, the segments are one more
    family of the whole, whose attribute is `(all)`, and each is the parent of its own subgroups.
    """

    names: Sequence[Slice]
    # By row: the row of the total that it is a part of, and of the subgroup that it is compared with.
    # A total is its own parent, and a total or a reference is its own reference.
    parent: Array
    reference: Array
    # The columns that make each attribute. Jointly, that of `(all)` is the segment column.
    columns: Mapping[str, tuple[str, ...]]

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Slice]:
        return iter(self.names)

    def __getitem__(self, row: SupportsInt) -> Slice:
        return self.names[int(row)]

    def index(self, one: Slice) -> int:
        return self.names.index(one)

    @cached_property
    def rows(self) -> Array:
        return np.arange(len(self.names))

    @cached_property
    def is_total(self) -> Array:
        return self.parent == self.rows

    @cached_property
    def has_reference(self) -> Array:
        return self.reference != self.rows

    @cached_property
    def whole(self) -> int:
        """The row that holds every case: for what concerns the feed, and not a slice's place among others."""
        return int(self.is_total.argmax())

    @property
    def segment(self) -> str:
        """The one that they are all in, or `(all)`."""
        return self.names[self.whole].segment

    @cached_property
    def in_whole(self) -> Array:
        """By row: that of the same subgroup in the whole, where that is among them, and else its own."""
        row_of = {one: row for row, one in enumerate(self.names)}
        return np.array([row_of.get(one._replace(segment=ALL), row) for row, one in enumerate(self.names)])

    @cached_property
    def is_segment(self) -> Array:
        """Jointly, the rows that hold everyone in a segment."""
        return np.array([one.attribute == ALL for one in self.names]) & ~self.is_total

    @cached_property
    def is_within_segment(self) -> Array:
        """Jointly, the segments' subgroups."""
        return self.is_segment[self.parent]

    @cached_property
    def own_total(self) -> Array:
        """By row: that of everyone in its segment, or in the whole."""
        return np.where(self.is_segment, self.rows, self.parent)

    @cached_property
    def repeats_segment(self) -> Array:
        """Jointly, where the segment column is also a group: its subgroups, which are the segments over again."""
        return np.array([(one.attribute,) == self.columns.get(ALL) for one in self.names])

    @cached_property
    def by_segment(self) -> dict[int, Array]:
        """Jointly, for rows of the whole: the rows into which the segments divide each."""
        parts = np.flatnonzero(self.in_whole != self.rows)
        return {row: parts[self.in_whole[parts] == row] for row in np.unique(self.in_whole[parts]).tolist()}

    @cached_property
    def attributes(self) -> dict[str, Array]:
        """The rows of each attribute, `(all)` included."""
        attribute = np.array([one.attribute for one in self.names], object)
        return {name: np.flatnonzero(attribute == name) for name in dict.fromkeys(attribute)}

    @cached_property
    def families(self) -> list[Family]:
        parts = {name: rows[~self.is_total[rows]] for name, rows in self.attributes.items()}
        return [
            Family(name, self.columns[name], parent, rows[self.parent[rows] == parent])
            for name, rows in parts.items()
            for parent in np.unique(self.parent[rows]).tolist()
        ]

    def holding(self, row: int) -> set[int]:
        """A row, its totals and, in a segment, the same subgroup in the whole."""
        return {row, int(self.parent[row]), int(self.in_whole[row]), self.whole}

    def families_of(self, total: int) -> list[Family]:
        return [family for family in self.families if family.parent == total]

    def within_segments(self, of_whole: Family) -> list[Family]:
        """Jointly, the same attribute's family in each segment."""
        return [one for one in self.families if one.attribute == of_whole.attribute and self.is_segment[one.parent]]

    def with_references(self, rows: Array) -> tuple[Array, Array]:
        """Some rows together with their references, in order, and where the rows lie among them."""
        both = np.union1d(rows, self.reference[rows])
        return both, np.searchsorted(both, rows)
