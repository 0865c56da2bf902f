"""A cause in words. Whatever is said to have moved, or not to have, is tested on its own."""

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
# By detail: what the story says, and the factors that it takes to be still. A story can fit best though they are not.
_STORIES = {
    "prevalence": ("the share of positives changed", ("positives", "negatives")),
    "risk_profile": ("the scores' profile moved", ("risk",)),
    "negatives": ("a different sort of negative", ("positives",)),
    "positives": ("a different sort of positive", ("negatives",)),
    "outcomes_moved": ("a score no longer means the same risk", ("scores",)),
    "scores_moved": ("the scores moved, as when an input breaks or the model is changed", ("prevalence",)),
    LOST_INPUT: ("the scores narrowed, as when an input is lost or the cases become more alike", ("prevalence",)),
    "no_negatives": ("there are no negatives to check", ("positives",)),
    "no_positives": ("there are no positives to check", ("negatives",)),
    "no_negatives_and_scores_moved": ("there are no negatives to check", ("positives",)),
    "no_positives_and_scores_moved": ("there are no positives to check", ("negatives",)),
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
    if detail in _STORIES:
        told, still = _STORIES[detail]
        return f"{naming(cause)}: {told}{_unchanged(moves, still)}{_though(moves, still)}"
    if cause == "mixed":
        return naming(cause) + _main_parts(moves)
    one, other = detail.split(" or ")
    return f"{naming(cause)} ({_CANDIDATES[one]}, or {_CANDIDATES[other]}){_main_parts(moves)}"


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
    still = [_SUBJECTS[name] for name in factors if not moves.beyond_chance.item(FACTORS.index(name))]
    return f", with no clear change in {' or '.join(still)}" if still else ""


def _though(moves: Moves, factors: tuple[str, ...]) -> str:
    clauses = [
        _clause(moves.move.item(place)) + ("" if moves.matters.item(place) else " slightly")
        for place in map(FACTORS.index, factors)
        if moves.beyond_chance.item(place)
    ]
    return f", though {joined(clauses)}" if clauses else ""
