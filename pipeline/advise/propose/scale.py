"""How the score is to be read: its decimal mark, codes, range, threshold and direction. From the whole column."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from ....schemas.errors import InputError
from ...read.field import Field, Reading
from ...read.numbers import READS_TWO_WAYS
from . import names
from .draft import Draft, Question
from .ranking import CLEAR, ranking

# What systems write for a case that has no score.
_NINES = (97, 98, 99, 997, 998, 999, 9999, 99999, 999999)
_USUAL_CODES = [float(code) for code in (*range(-9, 1), *_NINES, *(-nines for nines in _NINES))]
_BUREAU_CODES = (9000, 9999)
# Of scores from here up, zero is not just the lowest.
_FAR_FROM_ZERO = 100
# Where this share of the scores is on one side of a bound, the rest may be strays, or the bound on another scale.
_NEARLY_ALL = 0.95
# Standard errors by which the outcomes put the usual direction in doubt.
_DOUBTFUL = 1.5

_value = pl.col("value")


class _Spread(NamedTuple):
    low: float
    high: float
    # Values outside those, which look like codes.
    codes: list[float]


def propose_scale(draft: Draft) -> None:
    given, name = draft.given, draft.score or ""
    has_percent_signs = _settle_text(draft, name)
    spread = _spread(draft, name)
    codes = list(given.no_score)
    if spread.codes and not given.score_range:
        spread, codes = _settle_codes(draft, name, spread)
    threshold = given.threshold
    if threshold is None and not draft.column("decision"):
        threshold = draft.number(Question("--threshold", "At what score is a case flagged?"))
    scores = draft.data.numbers(name).fill_nan(None).replace(codes, None)
    low, high = given.score_range or _range(draft, scores.drop_nulls(), spread, threshold, has_percent_signs)

    if threshold is not None:
        draft.set("model", "threshold", threshold)
    _propose_direction(draft, scores, is_fraction=high == 1 or has_percent_signs)
    draft.set("model", "score_range", [low, high], "" if given.score_range else "guess: other scores are left out")
    if not given.score_range:
        draft.notes.append(f"Guessed a score range of {low:g} to {high:g}.")
    if (low, high) == (0, 100) and (has_percent_signs or names.has(names.PROBABILITY, name)):
        draft.set("model", "probability", True, "guess: the scores are probabilities in percent")
    if codes:
        draft.set("model", "no_score", codes, "codes for a case that was not scored")
    if threshold is not None and not spread.low <= threshold <= spread.high:
        draft.notes.append("Every score is on one side of the threshold, so all cases or none are flagged. Check it.")
    if not given.flag_when and threshold is not None and (scores == threshold).any():
        draft.notes.append("Some scores equal the threshold, and are not flagged. If they should be, see `flag_when`.")


def _settle_text(draft: Draft, name: str) -> bool:
    """Finds the decimal mark where 1,234 needs one. Returns whether there are percent signs."""

    def text(field: Field) -> Reading:
        return Reading(field.text if field.is_text else pl.when(field.values.is_null()).then(pl.lit(None, pl.String)))

    data = draft.data
    # A mark is the decimal one after a zero or the other mark, or before other than three digits.
    shows = {mark: rf"^-?0[{mark}]|[{other}]\d+[{mark}]|[{mark}](\d\d?|\d{{4,}})\s*%?$" for mark, other in (".,", ",.")}
    patterns = {"percent": "%$", "in_doubt": READS_TWO_WAYS, **shows}
    tests = [_value.str.contains(pattern).any().alias(key) for key, pattern in patterns.items()]
    found = {column.name: column.any() for column in data.whole(name, text, *tests)}
    if found["in_doubt"] and not data.source.decimal:
        marks = [mark for mark in shows if found[mark]]
        question = Question("--decimal", f"`{name}` has numbers like 1,234. Which mark is the decimal one?", [".", ","])
        data.source = data.source.model_copy(update={"decimal": marks[0] if len(marks) == 1 else draft.ask(question)})
    return found["percent"]


def _spread(draft: Draft, name: str) -> _Spread:
    """A usual code is taken for a score if it lies within half the scores' own width of them."""
    valid = _value.filter(_value.is_finite() & ~_value.is_in([float(code) for code in draft.given.no_score]))
    is_usual_code = valid.is_in(_USUAL_CODES) | (valid.is_between(*_BUREAU_CODES) & (valid % 1 == 0))
    plain = valid.filter(~is_usual_code)
    summary = [plain.min().alias("low"), plain.max().alias("high"), valid.filter(is_usual_code).unique().implode()]
    found = draft.data.whole(name, draft.data.read_number, *summary)
    suspects: set[float] = {code for codes in found["value"].to_list() for code in codes}
    ends: list[float] = [*found["low"].drop_nulls(), *found["high"].drop_nulls()] or list(suspects)
    if not ends:
        raise InputError(f"`{name}` has no scores. Name another column with `--score`.")
    low, high = min(ends), max(ends)
    codes = []
    for value in sorted(suspects, key=lambda value: max(min(ends) - value, value - max(ends))):
        is_apart = max(low - value, value - high) > (high - low) / 2
        is_lone_negative = value < 0 <= low and sum(other < 0 for other in suspects) == 1
        if (is_apart or is_lone_negative) and (value != 0 or low >= _FAR_FROM_ZERO):
            codes.append(value)
        else:
            low, high = min(low, value), max(high, value)
    return _Spread(low, high, sorted(codes))


def _settle_codes(draft: Draft, name: str, spread: _Spread) -> tuple[_Spread, list[float]]:
    text = f"`{name}` has values apart from the rest, such as systems write for no score. Are they such codes?"
    otherwise = "`--score-range` with the lowest and highest valid score"
    question = Question("--no-score", text, ["yes", "no"], private=True, otherwise=otherwise)
    if draft.ask(question) == "yes":
        return spread, [*draft.given.no_score, *spread.codes]
    ends = [spread.low, spread.high, *spread.codes]
    return _Spread(min(ends), max(ends), []), list(draft.given.no_score)


def _range(
    draft: Draft, scores: pl.Series, spread: _Spread, threshold: float | None, has_percent_signs: bool
) -> Sequence[float]:
    """The narrowest of four that holds every score, unless that puts the threshold or a few strays in doubt."""
    ranges = [(0, 1), (0, 100), (0, math.inf), (-math.inf, math.inf)][has_percent_signs:]
    low, high = next((low, high) for low, high in ranges if low <= spread.low and spread.high <= high)
    is_fraction = threshold is None or 0 <= threshold <= 1
    doubt = None
    if threshold is not None and not low <= threshold <= high:
        doubt = f"The scores are all from {low:g} to {high:g}, but `--threshold` is not."
    elif high > 1 and is_fraction and scores.is_between(0, 1).sum() > _NEARLY_ALL * scores.len():
        doubt = "Nearly all the scores are from 0 to 1. The others may be faults, or valid."
    elif high > 1 and threshold and 0 < threshold < 1 and (scores > 1).sum() > scores.len() / 2:
        doubt = "`--threshold` is a fraction, but most scores are over 1 or in percent."
    if doubt is None:
        return low, high
    otherwise = "" if threshold is None else "a `--threshold` on the scores' own scale"
    lowest = draft.number(Question("--score-range", f"{doubt} What is the lowest valid score?", otherwise=otherwise))
    return lowest, draft.number(Question("--score-range", "And the highest?"))


def _propose_direction(draft: Draft, scores: pl.Series, is_fraction: bool) -> None:
    z = 0 if draft.outcomes is None else ranking(scores, draft.outcomes).z
    rule, name = draft.given.flag_when, draft.score or ""
    is_risk = is_fraction or names.has(f"risk|{names.PROBABILITY}", name)
    is_guess = rule is None and (abs(z) >= CLEAR or (is_risk and z > -_DOUBTFUL))
    if is_guess:
        rule = "<" if z <= -CLEAR else ">"
        side = "lower" if rule == "<" else "higher"
        reason = f"Positives have the {side} scores, so guessed" if abs(z) >= CLEAR else "Guessed"
        draft.notes.append(f"{reason} that {side} scores are flagged.")
    elif rule is None:
        text = "The data does not show whether high or low scores are the risky ones. Which are flagged?"
        rule = draft.ask(Question("--flag-when", text, [">", ">=", "<", "<="]))
    elif abs(z) >= CLEAR and rule.startswith(">") != (z > 0):
        draft.notes.append("`--flag-when` flags the side with fewer positives. Check it, and which class is positive.")
    draft.set("model", "flag_when", rule, f"{'guess: ' * is_guess}how a flagged score compares with the threshold")
