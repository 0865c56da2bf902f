"""Which figures are withheld because they rest on few people."""

from collections.abc import Sequence

import numpy as np

from ...schemas.names import ALL
from ..cube.cube import EVERYONE, Cube, pool
from ..cube.timeline import Window
from ..stats.arrays import UNKNOWN, Array


def is_small(cube: Cube, counts: Array) -> Array:
    return (counts > 0) & (counts <= cube.settings.privacy.small_count)


def withheld(cube: Cube, windows: Sequence[Window]) -> tuple[Array, Array]:
    """By [slice, window]: where figures of the scores are withheld, and where those of outcomes are."""
    weights = cube.timeline.weights(windows)
    classes = pool(weights, cube.periods.classes)
    scores = is_small(cube, classes.sum(-1))
    if cube.settings.privacy.strict:
        # A span says nothing beyond its periods, so it is safe exactly when they all are.
        scores |= _strictly_hidden(cube) @ weights.T > 0
    return scores, scores | is_small(cube, classes[..., :UNKNOWN]).any(-1)


def _strictly_hidden(cube: Cube) -> Array:
    """By [slice, period]: those with a small confusion count, and enough others to cover for them."""
    confusion = cube.periods.confusion
    cells = np.stack(list(confusion.values()), -1)
    # Until a period is final, only the numbers flagged and unflagged are published.
    pending = ~cube.timeline.final
    flagged = (confusion["tp"] + confusion["fp"] + confusion["fu"])[:, pending]
    cells[:, pending] = 0
    cells[:, pending, 0], cells[:, pending, 1] = flagged, cube.periods.cases[:, pending] - flagged
    hidden = is_small(cube, cells).max(-1)
    hidden |= hidden[EVERYONE]
    columns = cube.settings.columns.attributes
    for name, rows in cube.attributes.items():
        if name != ALL and len(columns[name]) == 1:
            for period in np.flatnonzero(hidden[rows].any(0)):
                hidden[rows, period] = _covered(cube, cells[rows, period], hidden[rows, period])
    # An intersection has margins on every side, so it is published whole or not at all. Whole, it gives
    # its margins away, so it goes whenever anything that shares a column with it does.
    for _ in columns:
        for name, parts in columns.items():
            if len(parts) > 1:
                related = [cube.attributes[other] for other, its in columns.items() if set(its) & set(parts)]
                hidden[cube.attributes[name]] = hidden[np.concatenate(related)].any(0)
    return hidden


def _covered(cube: Cube, cells: Array, hidden: Array) -> Array:
    """Hide the next smallest subgroups until everyone's total, less the rest, holds no small count."""
    hidden = hidden.copy()
    for row in np.argsort(cells.sum(-1), kind="stable"):
        if not is_small(cube, cells[hidden].sum(0)).any():
            break
        hidden[row] |= cells[row].any()
    return hidden
