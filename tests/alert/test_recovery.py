"""Opening on a sure breach, and resolving only on sure recovery."""

import numpy as np
import pytest
from fairdrift.pipeline.alert.recovery import Look, Reading, Side, breaches, sides
from fairdrift.pipeline.stats.intervals import Figure

from ..support import month

MARKS = {"X": Side.SURELY_OUTSIDE, "x": Side.OUTSIDE, "o": Side.WITHIN, "O": Side.SURELY_WITHIN, "?": Side.UNKNOWN}


def runs(months):
    """Each word is a month: the sides of that month, of the last three and of the last twelve."""
    looks = [
        Look(
            month(n),
            month(n),
            [Reading(month(n - back), MARKS[mark], back) for back, mark in zip((0, 2, 11), word, strict=False)],
        )
        for n, word in enumerate(months.split())
    ]
    return [(one.opened.month, one.resolved and one.resolved.month) for one, _ in breaches(looks)]


@pytest.mark.parametrize(
    ("months", "expected"),
    [
        ("x xx oX", []),
        ("x xX ?X", [(2, None)]),
        ("X o o o o", [(1, None)]),
        ("X O o O x O", [(1, None)]),
        ("X O O X", [(1, 3), (4, None)]),
        ("X o oO oO", [(1, 4)]),
        ("X o xO xO", [(1, None)]),
        # The long span reaches back to before the breach, and then to before the recovery.
        ("X ooO ooO ooO", [(1, None)]),
        ("X O O xxX xxX", [(1, 3)]),
    ],
)
def test_only_sure_looks_open_and_resolve(months, expected):
    assert runs(months) == expected


def test_recovery_takes_a_wider_interval_than_a_breach_and_a_missing_end_is_unbounded():
    value = np.array([0.69, 0.75, 0.91, 0.95, np.nan])
    figure = Figure(value, value - 0.1, value + 0.1)
    assert sides(figure, 0.8, np.inf).tolist() == [MARKS[mark] for mark in "XxoO?"]
    assert sides(Figure(value, value, value * np.nan), 0, 2)[0] == Side.WITHIN
