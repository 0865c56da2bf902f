"""The slices of one version: who is in each, what it is a part of, and whom it is compared with."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, SupportsInt

import numpy as np

from ...schemas.names import ALL
from ..stats.arrays import Array


class Slice(NamedTuple):
    attribute: str
    subgroup: str

    def __str__(self) -> str:
        return "everyone" if self.attribute == ALL else f"{self.attribute} = {self.subgroup}"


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
    """In the order of the first axis of a cube's arrays. A slice's place on that axis is its row."""

    names: Sequence[Slice]
    # By row: the row of the total that it is a part of, and of the subgroup that it is compared with.
    # A total is its own parent, and a total or a reference is its own reference.
    parent: Array
    reference: Array
    # The columns that make each attribute.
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
        return self.index(Slice(ALL, ALL))

    @cached_property
    def attributes(self) -> dict[str, Array]:
        """The rows of each attribute, `(all)` included."""
        attribute = np.array([one.attribute for one in self.names], object)
        return {name: np.flatnonzero(attribute == name) for name in dict.fromkeys(attribute)}

    @cached_property
    def families(self) -> list[Family]:
        return [
            Family(name, self.columns[name], parent, rows[self.parent[rows] == parent])
            for name, rows in self.attributes.items()
            for parent in np.unique(self.parent[rows]).tolist()
            if name != ALL
        ]

    def families_of(self, total: int) -> list[Family]:
        return [family for family in self.families if family.parent == total]

    def with_references(self, rows: Array) -> tuple[Array, Array]:
        """Some rows together with their references, in order, and where the rows lie among them."""
        both = np.union1d(rows, self.reference[rows])
        return both, np.searchsorted(both, rows)
