"""What is known to have moved in the table of score and outcome, whichever story fits it best."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .arrays import Array
from .causes import LOST_INPUT, SIGNIFICANCE, VERDICTS, has_moved
from .stories import Factors

FACTORS = ("prevalence", "risk", "scores", "positives", "negatives")
_OF_SCORES = ("scores", "positives", "negatives")
_WAYS = ("up", "down", "reshaped")
_UP, _DOWN, _RESHAPED = range(len(_WAYS))
# So that a sentence can name them all.
_MOST_PARTS = 3
# From this p-value up, a factor shows no change. Between it and SIGNIFICANCE, nothing is said either way.
_NO_SIGN = 0.05


class Move(NamedTuple):
    factor: str
    # `reshaped` is a change in spread, skew or slope that is clearer than any in level.
    way: str


MOVES = tuple(Move(factor, way) for factor in FACTORS for way in _WAYS)
# Stands in the place of a part where there are fewer than the most.
NO_MOVE = len(MOVES)
# By verdict.
_NAMES_NO_STORY = np.array([cause in ("mixed", "unclear") and detail != LOST_INPUT for cause, detail in VERDICTS])


@dataclass(frozen=True)
class Moves:
    """Each array is by [..., factor], in the order of FACTORS."""

    # Indexes MOVES.
    move: Array
    chi_square: Array
    p_value: Array
    # Beyond chance, and by enough to matter.
    matters: Array

    def has_moved(self, factor: str) -> bool:
        """For one slice and window: beyond chance, however slightly."""
        return self.p_value.item(FACTORS.index(factor)) < SIGNIFICANCE

    def shows_no_change(self, factor: str) -> bool:
        """For one slice and window."""
        return self.p_value.item(FACTORS.index(factor)) >= _NO_SIGN

    @property
    def main(self) -> Array:
        """By [..., part]: the moves that matter, the clearest first, and then NO_MOVE."""
        order = np.argsort(np.where(self.matters, -self.chi_square, np.inf), -1, kind="stable")[..., :_MOST_PARTS]
        return np.take_along_axis(np.where(self.matters, self.move, NO_MOVE), order, -1)


def moves_of(factors: Factors, sign: int) -> Moves:
    """`sign` is -1 where lower scores are riskier: the statistics follow risk, and a move follows the score."""
    by_factor = []
    for number, name in enumerate(FACTORS):
        change = factors[name]
        level = change.z[..., 0] * (sign if name in _OF_SCORES else 1)
        way = np.select([np.abs(change.z).argmax(-1) > 0, level > 0], [_RESHAPED, _UP], _DOWN)
        move = number * len(_WAYS) + way
        by_factor.append((move, change.chi_square, change.p_value, has_moved(change)))
    return Moves(*(np.stack(arrays, -1) for arrays in zip(*by_factor, strict=True)))


def details(verdict: Array, moves: Moves) -> tuple[list[str], Array]:
    """The distinct details, and an index into them. A verdict that names no one story is followed by its main parts."""
    parts = np.where(_NAMES_NO_STORY[verdict, None], moves.main, NO_MOVE)
    shape = (len(VERDICTS), *[NO_MOVE + 1] * _MOST_PARTS)
    distinct, index = np.unique(np.ravel_multi_index((verdict, *np.moveaxis(parts, -1, 0)), shape), return_inverse=True)
    words = []
    for number, *main in np.transpose(np.unravel_index(distinct, shape)).tolist():
        _, detail = VERDICTS[number]
        known = ", ".join("_".join(MOVES[move]) for move in main if move != NO_MOVE)
        words.append(f"{detail}: {known}" if known else detail)
    return words, index.reshape(verdict.shape)
