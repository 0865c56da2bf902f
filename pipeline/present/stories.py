"""A cause in words. Whatever is said to have moved, or not to have, is tested on its own."""

from typing import NamedTuple

from ..stats.causes import LOST_INPUT
from ..stats.moves import FACTORS, MOVES, NO_MOVE, Moves
from .passage import joined

_SUBJECTS = {
    "prevalence": "prevalence",
    "risk": "the risk at each score",
    "scores": "the scores",
    "positives": "the positives' scores",
    "negatives": "the negatives' scores",
}
_VERBS = {"up": "rose", "down": "fell", "reshaped": "changed shape"}


class _Story(NamedTuple):
    """A story can fit best though the factor that it moves shows nothing alone, or those that it holds have moved."""

    told: str
    moves: str | None
    holds: tuple[str, ...]


_STORIES = {
    "prevalence": _Story("the share of positives changed", "prevalence", ("positives", "negatives")),
    "risk_profile": _Story("the scores' profile moved", "scores", ("risk",)),
    "negatives": _Story("a different sort of negative", "negatives", ("positives",)),
    "positives": _Story("a different sort of positive", "positives", ("negatives",)),
    "outcomes_moved": _Story("a score no longer means the same risk", "risk", ("scores",)),
    "scores_moved": _Story("the scores moved, as when an input breaks or the model changes", "scores", ("prevalence",)),
    LOST_INPUT: _Story("the scores narrowed, as when an input is lost or the cases grow alike", None, ("prevalence",)),
    "no_negatives": _Story("there are no negatives to check", None, ("positives",)),
    "no_positives": _Story("there are no positives to check", None, ("negatives",)),
    "no_negatives_and_scores_moved": _Story("there are no negatives to check", None, ("positives",)),
    "no_positives_and_scores_moved": _Story("there are no positives to check", None, ("negatives",)),
}
_STABLE = {
    "no_change": "Taken together, scores and outcomes differ by no more than chance",
    "negligible": "Taken together, scores and outcomes differ by too little to matter",
}
_CANDIDATES = {
    "prevalence": "prevalence",
    "risk_profile": "a shift in the cases' risk",
    "negatives": "a different sort of negative",
    "positives": "a different sort of positive",
    "outcomes_moved": "moved outcomes",
    "scores_moved": "moved scores",
    "several": "several changes at once",
}


def naming(cause: str) -> str:
    return f"The cause is {cause.replace('_', ' ')}"


def story(cause: str, detail: str, moves: Moves) -> str:
    """For one slice and window, without the full stop."""
    if detail in _STABLE:
        return _STABLE[detail] + _though(moves, ("prevalence", "scores"))
    one = _STORIES.get(detail)
    if one and (one.moves is None or moves.has_moved(one.moves)):
        return f"{naming(cause)}: {one.told}{_unchanged(moves, one.holds)}{_though(moves, one.holds)}"
    if cause != "unclear":
        return naming(cause) + _main_parts(moves)
    best, rival = detail.split(" or ")
    return f"{naming(cause)} ({_CANDIDATES[best]}, or {_CANDIDATES[rival]}){_main_parts(moves)}"


def open_story(moves: Moves) -> str:
    """For a change that the alerts found, and that the table as a whole does not yet show."""
    return f"{naming('unclear')} so far{_main_parts(moves)}"


def _clause(move: int) -> str:
    factor, way = MOVES[move]
    return f"{_SUBJECTS[factor]} {_VERBS[way]}"


def _main_parts(moves: Moves) -> str:
    clauses = [_clause(move) for move in moves.main.ravel() if move != NO_MOVE]
    return f": {joined(clauses)}" if clauses else ""


def _unchanged(moves: Moves, factors: tuple[str, ...]) -> str:
    still = [_SUBJECTS[name] for name in factors if moves.shows_no_change(name)]
    return f", with no clear change in {' or '.join(still)}" if still else ""


def _though(moves: Moves, factors: tuple[str, ...]) -> str:
    clauses = [
        _clause(moves.move.item(place)) + ("" if moves.matters.item(place) else " slightly")
        for place, name in enumerate(FACTORS)
        if name in factors and moves.has_moved(name)
    ]
    return f", though {joined(clauses)}" if clauses else ""
