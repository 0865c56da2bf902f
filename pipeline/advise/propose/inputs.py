"""The model's inputs: the columns that could have been known when a case was scored, and say something of it."""

import polars as pl

from ....schemas.names import MAX_INPUTS
from ...present.passage import first_few
from . import names
from .draft import Draft
from .ranking import follows_from, rank_correlation, ranking

# Records of the scoring, and facts that come after it.
_OF_THE_MODEL = r"\b(threshold|cutoff|version|latency|shap|model)\b|^(split|fold)$"
_AFTERWARDS = r"\b(discharge\w*|follow ?up|futime|length of stay|los|post|after|final|(days|time) to|recover\w*)\b"
_A_TIME = r"\b(\w*date|datetime|timestamp|ts|dt|epoch|yyyymm\w*)\b|\bat$|^(time|year|quarter|month|week|day|period)$"
_A_DATE = r"^\d{4}-\d\d|^\d\d?[/.-]\d\d?[/.-]\d{2,4}\b"
# Text is ids or free text unless its common values, those of a hundredth of the rows, hold half of the rows.
_COMMON, _MOSTLY = 0.01, 0.5
# Numbers are held as text if this share can be read, and follow from the score with this rank correlation.
_NUMBERS, _IN_STEP = 0.8, 0.999
_MOST_BANDS = 30


def propose_inputs(draft: Draft) -> None:
    data, given = draft.data, draft.given.inputs
    if given is not None:
        inputs = [data.named(name) for name in given]
    else:
        candidates = {*draft.free(), *draft.lines["columns"]["groups"].value}
        reasons = {name: _why_not(draft, name) for name in data.columns if name in candidates}
        inputs = [name for name, reason in reasons.items() if not reason]
        reasons |= dict.fromkeys(inputs[MAX_INPUTS:], f"beyond the limit of {MAX_INPUTS}")
        inputs = inputs[:MAX_INPUTS]
        draft.notes.append(f"Guessed the model's inputs: {first_few(inputs) or 'none'}.")
        for reason in filter(None, dict.fromkeys(reasons.values())):
            names = [name for name in reasons if reasons[name] == reason]
            draft.notes.append(f"Left out of the inputs, as {reason}: {first_few(names)}.")
    if inputs:
        draft.set("columns", "inputs", inputs, f"{'guess: ' * (given is None)}what the model is fed")


def _why_not(draft: Draft, name: str) -> str | None:
    data = draft.data
    field, text = data.field(name), data.text(name)
    if field.dtype.is_temporal() or names.has(_A_TIME, name) or text.str.contains(_A_DATE).sum() > _MOSTLY * len(text):
        return "times"
    if text.n_unique() < 2:
        return "not numbers or categories that vary"
    numbers = data.numbers(name)
    is_numeric = numbers.is_finite().sum() > _NUMBERS * len(text)
    if names.has(names.ID, name) or (_numbers_the_rows(name, numbers) if is_numeric else _is_mostly_rare(text)):
        return "ids or free text"
    labels = data.labels(name)
    is_named_for_model = any(names.has(words, name) for words in (_OF_THE_MODEL, names.PREDICTED))
    if is_named_for_model or (draft.score and _follows(name, data.numbers(draft.score), numbers, labels)):
        return "made from the score or its model"
    is_named_as_later = any(names.has(words, name) for words in (names.OUTCOME, _AFTERWARDS))
    if (is_named_as_later and not names.has(names.NOT_OUTCOME, name)) or _gives_away(draft.outcomes, numbers, labels):
        return "known only afterwards"
    return None


def _numbers_the_rows(name: str, numbers: pl.Series) -> bool:
    """Whole numbers that hardly repeat, and are named like a key or only ever rise."""
    numbers = numbers.fill_nan(None).drop_nulls()
    is_whole_and_distinct = (numbers == numbers.round()).all() and numbers.n_unique() > _MOSTLY * len(numbers)
    return bool(is_whole_and_distinct and (names.has(names.ROW_NUMBER, name) or numbers.is_sorted()))


def _is_mostly_rare(text: pl.Series) -> bool:
    cases = text.unique_counts()
    return cases.filter(cases >= max(_COMMON * len(text), 2)).sum() < _MOSTLY * len(text)


def _follows(name: str, scores: pl.Series, numbers: pl.Series, labels: pl.Series) -> bool:
    in_step = abs(rank_correlation(scores, numbers)) >= _IN_STEP
    if in_step or labels.n_unique() > _MOST_BANDS:
        return in_step
    # A strong input can part the scores nearly as well as a decision does, but not exactly.
    is_named_so = any(names.has(words, name) for words in (names.DECISION, names.OF_SCORE))
    return _are_bands(scores, labels) or (is_named_so and follows_from(scores, labels))


def _are_bands(scores: pl.Series, labels: pl.Series) -> bool:
    rows = pl.DataFrame({"score": scores.fill_nan(None), "label": labels}).drop_nulls()
    ranges = rows.group_by("label").agg(low=pl.min("score"), high=pl.max("score")).sort("low", "high")
    return ranges.select((pl.col("low") >= pl.col("high").shift()).all()).item()


def _gives_away(outcomes: pl.Series | None, numbers: pl.Series, labels: pl.Series) -> bool:
    """Whether its size, its category or its being there at all tells the outcome nearly for sure."""
    if outcomes is None:
        return False
    tellers = [numbers, labels.is_null().cast(pl.Float64)]
    if labels.n_unique() <= _MOST_BANDS:
        rows = pl.DataFrame({"label": labels, "outcome": outcomes})
        tellers.append(rows.select(pl.col("outcome").mean().over("label")).to_series())
    return any(ranking(teller, outcomes).is_a_cut for teller in tellers)
