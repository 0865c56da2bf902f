"""The columns that sort cases: the model's version, an id that repeats, and the groups."""

import polars as pl

from ....schemas.names import MAX_SUBGROUPS, MAX_VERSIONS
from ...read.field import Field, Reading
from ...read.values import NO, YES, fold, read_id
from . import names
from .draft import Draft, Question
from .ranking import follows_from

# A column with more distinct values than this is a group only by its name, and is banded if it holds numbers.
_MOST_LEVELS = 30
# Where no column's name suggests a group, this many are proposed.
_MOST_UNNAMED_GROUPS = 4
# An id with more rows than this for each of its values is that of a site or a product, not of a case.
_MOST_ROWS_PER_ID = 50
_QUARTILES = (0.25, 0.5, 0.75)


def propose_version(draft: Draft) -> None:
    named = names.having(names.VERSION, draft.free())
    versions = [name for name in named if 2 <= draft.data.text(name).n_unique() <= MAX_VERSIONS]
    if versions:
        draft.take("version", (names.having("version", versions) or versions)[0], guessed=True)


def propose_id(draft: Draft) -> None:
    """The finest of the columns that are named like ids, if even its values repeat."""
    data = draft.data
    ids = [name for name in names.having(names.ID, draft.free()) if not data.field(name).dtype.is_nested()]
    levels = {name: data.values(read_id(data.field(name)).values).drop_nulls().n_unique() for name in ids}
    finest = max(levels, key=levels.__getitem__, default=None)
    if finest is None or levels[finest] <= max(_MOST_LEVELS, data.sample.height / _MOST_ROWS_PER_ID):
        return

    def as_text(field: Field) -> Reading:
        return Reading(read_id(field).values.cast(pl.String))

    if data.whole(finest, as_text, pl.col("value").drop_nulls().hash())["value"].is_duplicated().any():
        text = f"`{finest}` repeats. Which of its rows stands for the case, or is each a case?"
        keep = draft.given.keep or draft.ask(Question("--keep", text, ["first", "last", "highest", "all"]))
        draft.take("id", finest, guessed=True)
        draft.set("repeats", "keep", keep)


def propose_groups(draft: Draft) -> None:
    data = draft.data
    if draft.given.groups is None:
        groups = _guessed(draft)
        draft.notes.append(f"Guessed the groups: {', '.join(groups) or 'none'}.")
    else:
        groups = [data.named(name) for name in draft.given.groups]
    draft.set("columns", "groups", groups, f"{'guess: ' * (draft.given.groups is None)}whose rates are compared")
    for name in groups:
        if edges := _edges(data.numbers(name)):
            draft.set("bands", name, edges, "guess: its quartiles")
            draft.notes.append(f"Banded `{name}` at its quartiles.")


def _guessed(draft: Draft) -> list[str]:
    data = draft.data
    levels = {name: data.text(name).n_unique() for name in draft.free() if not data.field(name).dtype.is_temporal()}
    varied = [name for name in levels if levels[name] >= 2]
    most_named = min(MAX_SUBGROUPS, max(_MOST_LEVELS, data.sample.height // 2))
    named = names.having(names.GROUP, varied)
    if named := [name for name in named if levels[name] <= most_named or _edges(data.numbers(name))]:
        return named
    few = [name for name in varied if levels[name] <= _MOST_LEVELS and not _is_yes_or_no(data.text(name))]
    unnamed = names.lacking("|".join([names.SCORE, names.OUTCOME, names.DECISION, names.TIME]), few)
    if draft.score:
        scores = data.numbers(draft.score)
        unnamed = [name for name in unnamed if not follows_from(scores, data.labels(name))]
    return unnamed[:_MOST_UNNAMED_GROUPS]


def _is_yes_or_no(text: pl.Series) -> bool:
    return set(map(fold, text.unique())) <= {*YES, *NO}


def _edges(numbers: pl.Series) -> list[float]:
    """None unless the column holds many different numbers, and nothing else."""
    numbers = numbers.drop_nulls()
    if numbers.n_unique() <= _MOST_LEVELS or not numbers.is_finite().all():
        return []
    return sorted({float(f"{numbers.quantile(share):.2g}") for share in _QUARTILES})
