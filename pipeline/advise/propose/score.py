"""Which column is the score."""

import polars as pl

from ....schemas.errors import InputError
from . import names
from .data import Data
from .draft import NONE, Draft, Question
from .ranking import CLEAR, follows_from, rank_correlation, ranking

# A column holds numbers if more than this share of its values are finite ones.
_NEARLY_ALL = 0.9
# Probabilities of two classes add up to this closely, even when rounded to two digits.
_ROUNDING = 0.011
# Columns whose ranks are this closely correlated are one score, as points and as a probability for example.
_SAME_ORDER = 0.99


def propose_score(draft: Draft) -> None:
    data, given = draft.data, draft.given
    if given.score:
        draft.take("score", data.named(given.score))
    else:
        _choose(draft)
    if draft.score and not _holds_numbers(data, draft.score):
        raise InputError(
            f"`{draft.score}` looks like the score, but does not hold one number in each row. Name another column "
            "with `--score`, give `--decimal` if its numbers are written like 1.234,5, or export it as plain numbers."
        )


def _choose(draft: Draft) -> None:
    data = draft.data
    varied = [name for name in draft.free() if _is_varied(data, name)]
    named = names.lacking(names.NOT_SCORE, names.having(names.SCORE, varied))
    best = names.lacking(names.OF_SCORE, named) or [name for name in named if _holds_numbers(data, name)]
    numeric = [name for name in varied if _holds_numbers(data, name) and not names.has(names.ROW_NUMBER, name)]
    may_be_decisions_only = draft.given.threshold is None and names.having(names.DECISION, draft.free())
    unexplained = names.lacking(f"{names.NOT_SCORE}|{names.GROUP}|{names.INPUT}", numeric)
    if not best and (draft.given.decision or (may_be_decisions_only and not unexplained)):
        return
    if not best and not may_be_decisions_only and len(numeric) == 1 and data.numbers(numeric[0]).is_between(0, 1).all():
        best = numeric
    if draft.given.threshold is not None:
        best = _on_scale_of(draft.given.threshold, data, best, numeric)
    text = "Which column is the model's score?"
    if len(best) == 1 and (predicted := _class_it_is_sure_of(draft, best[0])):
        text += (
            f" `{best[0]}` looks like the confidence in `{predicted}`, whichever class that is. "
            "Export the probability of the positive class."
        )
    elif len(best) == 1 or (len(best) == 2 and _are_complements(data, *best)):
        draft.take("score", best[0], guessed=len(best) == 1)
        return
    choices = [*dict.fromkeys([*best, *numeric]), NONE]
    otherwise = "`--decision` if there is only a recorded flag"
    answer = draft.ask(Question("--score", text, choices, otherwise=otherwise))
    if answer != NONE:
        draft.take("score", answer)


def _class_it_is_sure_of(draft: Draft, score: str) -> str | None:
    """The column of predicted classes, if the score is the greater of two probabilities and so does not part them."""
    data = draft.data
    numbers = data.numbers(score).fill_nan(None)
    if not (numbers.is_between(0.5, 1).all() or numbers.is_between(50, 100).all()):
        return None
    for name in names.having(names.PREDICTED, draft.free()):
        if data.text(name).n_unique() == 2 and not follows_from(numbers, data.labels(name)):
            return name
    return None


def _on_scale_of(threshold: float, data: Data, best: list[str], numeric: list[str]) -> list[str]:
    """Those of the `best` that the threshold can be meant for or, if none, the same scores on another scale."""

    def is_parted(name: str) -> bool:
        numbers = data.numbers(name).fill_nan(None)
        return (numbers <= threshold).any() and (numbers >= threshold).any()

    def is_rescaled(name: str, score: str) -> bool:
        return abs(rank_correlation(data.numbers(name), data.numbers(score))) >= _SAME_ORDER

    if fitting := [name for name in best if name not in numeric or is_parted(name)]:
        return fitting
    return [name for name in numeric if is_parted(name) and any(is_rescaled(name, score) for score in best)] or best


def take_positive_class(draft: Draft) -> None:
    """Of a probability for each class, that of the positive one: by the outcomes, or else by the names."""
    data, score = draft.data, draft.score or ""
    if draft.given.score:
        return
    other = next((name for name in draft.free() if _are_complements(data, score, name)), None)
    if other is None or not names.has(names.SCORE, other):
        return
    pair = [score, other]
    z = 0 if draft.outcomes is None else ranking(data.numbers(score), draft.outcomes).z
    positive = names.having(names.POSITIVE_CLASS, pair) or names.lacking(names.NEGATIVE_CLASS, pair)
    if abs(z) >= CLEAR:
        draft.take("score", score if z > 0 else other, guessed=True)
    elif len(positive) == 1:
        draft.take("score", positive[0], guessed=True)
    else:
        draft.take("score", draft.ask(Question("--score", "Which is the probability of the positive class?", pair)))


def _is_varied(data: Data, name: str) -> bool:
    """Whether it has more than two values that hold digits, or holds lists. Either may be a score, read or not."""
    dtype = data.field(name).dtype
    if dtype.is_nested():
        return True
    text = data.text(name)
    return not dtype.is_temporal() and text.filter(text.str.contains(r"\d")).n_unique() > 2


def _holds_numbers(data: Data, name: str) -> bool:
    numbers = data.numbers(name).drop_nulls()
    return numbers.is_finite().sum() > _NEARLY_ALL * numbers.len()


def _are_complements(data: Data, one: str, other: str) -> bool:
    sums = (data.numbers(one) + data.numbers(other).cast(pl.Float64)).drop_nulls()
    return sums.len() > 0 and any(((sums / total - 1).abs() <= _ROUNDING).all() for total in (1, 100))
