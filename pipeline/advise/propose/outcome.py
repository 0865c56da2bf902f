"""Which columns hold the outcome and the recorded decision, and what their values mean."""

from collections.abc import Sequence

import polars as pl

from ....schemas.errors import InputError
from ...read.field import Field, Reading
from ...read.label_like import MOST_CLASSES, OPPOSITES
from ...read.values import NO, YES, fold, read_name, read_yes_no, shown_label
from . import names
from .data import Data
from .draft import NONE, Draft, Question
from .ranking import follows_from, ranking


def propose_outcome(draft: Draft) -> None:
    data, given = draft.data, draft.given
    if given.outcome and given.no_outcome:
        raise InputError("Give `--outcome` or `--no-outcome`, not both.")
    if given.outcome:
        draft.take("outcome", data.named(given.outcome))
    elif not given.no_outcome:
        _choose(draft)
    if not draft.outcome:
        watched = "scores and flags" if draft.score else "decisions"
        draft.notes.append(f"There is no outcome column, so only {watched} are watched. See `[outcomes]`.")
        return
    positive, negative = _labels(draft, draft.outcome)
    draft.outcomes = data.values(read_yes_no(data.field(draft.outcome), positive, negative).values)


def _choose(draft: Draft) -> None:
    data = draft.data
    classes = {name: _classes(data.text(name)) for name in draft.free() if not data.field(name).dtype.is_temporal()}
    few = [name for name in classes if len(classes[name]) <= MOST_CLASSES]
    named = [name for name in classes if names.has(names.OUTCOME if name in few else names.IS_OUTCOME, name)]
    named = names.lacking(f"{names.NOT_OUTCOME}|{names.TIME}", named) or names.lacking(names.NOT_OUTCOME, named)
    # A `status` that is the same in every row says nothing, where an `outcome` may be waiting to be filled.
    named = [name for name in named if len(classes[name]) > 1 or names.has(names.IS_OUTCOME, name)]
    named = [name for name in named if not names.has(names.DECISION, name) or names.has("true|actual", name)]
    yes_or_no = [name for name in few if any({*pair} == classes[name] for pair in OPPOSITES)]
    unnamed = names.lacking(f"{names.DECISION}|{names.GROUP}", yes_or_no)
    best = [name for name in named if not _follows_from_score(draft, name)]
    if len(best) == 1:
        draft.take("outcome", best[0], guessed=True)
        return
    choices = list(dict.fromkeys([*named, *(name for name in unnamed if not _follows_from_score(draft, name))]))
    if not choices:
        return
    text = "Which column is the outcome?"
    if named and not best:
        text += f" `{named[0]}` is named like one, but follows from the score."
    answer = draft.ask(Question("--outcome", text, [*choices, NONE], otherwise="`--no-outcome`"))
    if answer != NONE:
        draft.take("outcome", answer)


def _follows_from_score(draft: Draft, name: str) -> bool:
    data = draft.data
    if not draft.score or not 2 <= data.text(name).n_unique() <= MOST_CLASSES:
        return False
    return follows_from(data.numbers(draft.score), data.labels(name))


def _labels(draft: Draft, name: str) -> tuple[Sequence[str], Sequence[str]]:
    """The positive and the negative values, or none of either where the column is plain yes or no."""
    positive, negative = draft.given.positive, draft.given.negative
    values = _values(draft.data, name, "--outcome")
    text = f"Which value of the outcome `{name}` is the positive one?"
    if not positive and set(values) <= {*YES, *NO}:
        if not _score_predicts_its_lack(draft, name):
            return (), ()
        text += f" The score is higher where `{name}` is 0 or no."
    if not positive:
        otherwise = "another column with `--outcome`"
        positive = [draft.ask(Question("--positive", text, list(values.values()), True, otherwise))]
    others = _others(values, positive, name, "--positive")
    if not negative and len(others) > 1:
        text = f"Which value of the outcome `{name}` is the negative one? Any other is taken as not known."
        negative = [draft.ask(Question("--negative", text, others, private=True))]
    negative = negative or others
    draft.set("labels", "positive", list(positive))
    draft.set("labels", "negative", list(negative))
    if unknown := _others(values, [*positive, *negative], name, "--negative"):
        draft.set("labels", "unknown", unknown, "guess")
        draft.notes.append(f"Took the other values of `{name}` as not known: see `labels.unknown`.")
    return positive, negative


def _score_predicts_its_lack(draft: Draft, name: str) -> bool:
    """As a risk of death does of `survived`. Taking yes for positive would then flag the cases at least risk."""
    data = draft.data
    if not draft.score or draft.given.flag_when in ("<", "<=") or not names.has(names.GOOD_OUTCOME, name):
        return False
    return ranking(data.numbers(draft.score), data.values(read_yes_no(data.field(name)).values)).z < 0


def propose_decision(draft: Draft) -> None:
    """Only where it is given or there is no score. Beside a score, the threshold makes the flag."""
    data, given = draft.data, draft.given
    if given.decision:
        draft.take("decision", data.named(given.decision))
    elif draft.score:
        return
    else:
        possible = [name for name in draft.free() if 2 <= len(_classes(data.text(name))) <= MOST_CLASSES]
        named = names.having(names.DECISION, possible)
        question = Question("--decision", "With no score, which column is the flag?", possible, otherwise="`--score`")
        draft.take("decision", named[0] if len(named) == 1 else draft.ask(question), guessed=len(named) == 1)
    name = draft.column("decision") or ""
    values = _values(data, name, "--decision")
    if given.flagged or not set(values) <= {*YES, *NO}:
        question = Question("--flagged", f"Which value of `{name}` means flagged?", list(values.values()), True)
        flagged = given.flagged or [draft.ask(question)]
        draft.set("labels", "flagged", list(flagged))
        draft.set("labels", "unflagged", _others(values, flagged, name, "--flagged"))


def _classes(text: pl.Series) -> set[str]:
    """Folded. Of many, only enough to tell that they are too many."""
    return set(map(fold, text.unique().head(4 * MOST_CLASSES)))


def _values(data: Data, name: str, option: str) -> dict[str, str]:
    """Those of the whole column, as they are shown, by their folded spellings."""
    distinct = pl.col("value").drop_nulls().unique().head(4 * MOST_CLASSES)
    found = data.whole(name, _read_text, distinct)
    values = {fold(text): shown_label(text) for text in sorted(found["value"])}
    if len(values) > 2 * MOST_CLASSES:
        instead = ", or give `--no-outcome`" if option == "--outcome" else ""
        raise InputError(f"`{name}` has too many values to be yes or no. Name another column with `{option}`{instead}.")
    return values


def _read_text(field: Field) -> Reading:
    return Reading(Field(field.name, read_name(field).values, pl.String()).text)


def _others(values: dict[str, str], chosen: Sequence[str], name: str, option: str) -> list[str]:
    taken = set(map(fold, chosen))
    if not taken <= set(values):
        raise InputError(f"`{option}` gives a value that `{name}` does not have.")
    return [shown for folded, shown in values.items() if folded not in taken]
