"""Counts of some slices pooled over some windows, as every statistic takes them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ...schemas.metrics import Cells
from ..system.caching import cached_property
from .arrays import NEGATIVE, POSITIVE, UNKNOWN, Array, sum_last_axis

# Each confusion cell's class and flag.
CELLS = {
    "tn": (NEGATIVE, 0),
    "fp": (NEGATIVE, 1),
    "fn": (POSITIVE, 0),
    "tp": (POSITIVE, 1),
    "uu": (UNKNOWN, 0),
    "fu": (UNKNOWN, 1),
}
Confusion = dict[str, Array]


def confusion_of(cases: Array, flagged: Array) -> Confusion:
    """From arrays whose last axis is the class."""
    return {
        name: flagged[..., kind] if flag else cases[..., kind] - flagged[..., kind]
        for name, (kind, flag) in CELLS.items()
    }


def expected_confusion(
    positives: Array, negatives: Array, flagged_positives: Array, flagged_negatives: Array
) -> Confusion:
    """The four cells with an outcome, from counts that need not be whole."""
    return {
        "tp": flagged_positives,
        "fp": flagged_negatives,
        "fn": positives - flagged_positives,
        "tn": negatives - flagged_negatives,
    }


def total(confusion: Confusion, cells: Cells) -> Array:
    """The cases in these cells."""
    return sum((confusion[cell] for cell in cells[1:]), confusion[cells[0]])


@dataclass(frozen=True)
class Sample:
    # Cases, and the flagged among them, by [..., class, coarse bin].
    hist: Array
    flagged: Array
    # Exact sums of the scores and of their squares, by [..., class]. A probability is summed from 0 to 1.
    sums: Array
    squares: Array
    # Where cases have weights, which the counts above then sum: the same with the weights squared, and with 1 for each.
    squared: "Sample | None" = None
    unweighted: "Sample | None" = None

    def each(self, change: Callable[["Sample"], "Sample"]) -> "Sample":
        """With one change of the counts made to all three."""
        if self.squared is None or self.unweighted is None:
            return change(self)
        return replace(change(self), squared=change(self.squared), unweighted=change(self.unweighted))

    def mapped(self, change: Callable[[Array], Array]) -> "Sample":
        return self.each(
            lambda one: Sample(change(one.hist), change(one.flagged), change(one.sums), change(one.squares))
        )

    def in_one_bin(self) -> "Sample":
        return self.each(
            lambda one: Sample(one.classes[..., None], sum_last_axis(one.flagged)[..., None], one.sums, one.squares)
        )

    def __getitem__(self, index: Any) -> "Sample":
        return self.mapped(lambda values: values[index])

    def over(self, factor: Array) -> "Sample":
        """With every weight divided by a factor, by [...]."""
        by_class = factor[..., None]
        hist, flagged = (values / by_class[..., None] for values in (self.hist, self.flagged))
        squared = self.squared and self.squared.over(factor**2)
        return Sample(hist, flagged, self.sums / by_class, self.squares / by_class, squared, self.unweighted)

    @property
    def as_cases(self) -> "Sample":
        """For numbers of cases, which weights never are."""
        return self.unweighted or self

    @property
    def negatives(self) -> Array:
        return self.hist[..., NEGATIVE, :]

    @property
    def positives(self) -> Array:
        return self.hist[..., POSITIVE, :]

    @cached_property
    def known(self) -> Array:
        """The cases with an outcome, by [..., bin]."""
        return self.negatives + self.positives

    @cached_property
    def scores(self) -> Array:
        """All cases, by [..., bin]."""
        return self.known + self.hist[..., UNKNOWN, :]

    @cached_property
    def classes(self) -> Array:
        """All cases, by [..., class]."""
        return sum_last_axis(self.hist)

    @cached_property
    def cases(self) -> Array:
        return sum_last_axis(self.classes)

    @cached_property
    def confusion(self) -> Confusion:
        return confusion_of(self.classes, sum_last_axis(self.flagged))
