"""Choosing the one score that stands for a case that was scored several times."""

from collections.abc import Callable

import polars as pl

from ...schemas.errors import InputError
from ...schemas.rows import COUNT, WEIGHT, is_scored
from ...schemas.scoring import Scoring
from ...schemas.settings import Settings
from .columns import label_column
from .follow_up import FOLLOW_UP
from .inputs import input_column
from .values import fold

_id = pl.col("id")
_time = pl.col("time")
# Of a case with several scores, the time of its first.
CASE_TIME = "case_time"
_ROW, _CASE = "row number", "case number"
# What to sort by, and whether from high to low.
_Order = tuple[pl.Expr, bool]


def case_key(rows: pl.DataFrame) -> list[str]:
    return [name for name in ("id", "version") if name in rows.columns]


def one_each(rows: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """For each id and version, the score that stands for it, with the subgroups and the `CASE_TIME` of its first."""
    keep, key = settings.repeats.keep, case_key(rows)
    if keep == "all":
        return rows
    if key == ["id"] and rows["id"].drop_nulls().n_unique() == rows["id"].count():
        return rows
    # Numbers are much quicker to group by than ids that are text.
    numbered = rows.with_row_index(_ROW).with_columns(pl.col(_ROW).min().over(key).alias(_CASE)).drop(_ROW)
    is_repeated = numbered.select((pl.len().over(_CASE) > 1) & _id.is_not_null()).to_series()
    repeated = numbered.filter(is_repeated)
    if repeated.is_empty():
        return rows
    if keep is None:
        raise InputError(
            f"At least {repeated.height:,} rows share their `{settings.columns.id}` with another. Set "
            '`repeats.keep` to "first", "last" or "highest", or to "all" if each row is a case.'
        )
    of_first = [name for name in rows.columns if name in _of_the_case(settings)]
    first = repeated.select(*of_first, _time.alias(CASE_TIME))[_best(repeated, [(_time, False)], of_first)]
    best = _best(repeated, _best_first(rows, settings), _of_a_score(rows, settings))
    if "outcome" in rows.columns:
        repeated = repeated.with_columns(_outcome_columns(rows, settings))
    if "treated" in rows.columns:
        repeated = repeated.with_columns(pl.col("treated").max().over(_CASE))
    chosen = repeated.drop(_CASE, *of_first)[best].hstack(first)
    return pl.concat([rows.filter(~is_repeated), chosen], how="diagonal")


def _of_the_case(settings: Settings) -> set[str]:
    """What must not depend on which score wins: the unit that sicker patients move to would get the flags."""
    return {"eligible", COUNT, WEIGHT, *(label_column(settings, name) for name in settings.columns.labelled)}


def _of_a_score(rows: pl.DataFrame, settings: Settings) -> list[str]:
    own = {"decision", FOLLOW_UP, *(input_column(settings, name) for name in settings.columns.inputs)}
    return [name for name in rows.columns if name in own]


def foresaw_event(rows: pl.DataFrame, settings: Settings) -> pl.Expr:
    """Whether a score had the event within its horizon."""
    foresaw = pl.col("outcome") == 1
    if FOLLOW_UP in rows.columns and "event" not in rows.columns:
        foresaw &= pl.col(FOLLOW_UP) <= settings.horizon_days
    return foresaw.fill_null(False)


def _outcome_columns(rows: pl.DataFrame, settings: Settings) -> list[pl.Expr]:
    """From all the scores that could have stood for the case, so that it cannot matter which of them does."""
    rivals = [_CASE] if settings.repeats.keep == "highest" else [_CASE, "time"]
    columns = [pl.col("outcome").max().over(rivals), pl.col("^event$").min().over(rivals)]
    if FOLLOW_UP in rows.columns:
        # The longest is the first score's. Without a table of events, it must still tell a positive as one.
        followed = pl.col(FOLLOW_UP)
        of_positive = pl.when(foresaw_event(rows, settings) & ("event" not in rows.columns)).then(followed)
        columns.append(pl.coalesce(of_positive.max().over(rivals), followed.max().over(rivals)).alias(FOLLOW_UP))
    return columns


def _best_first(rows: pl.DataFrame, settings: Settings) -> list[_Order]:
    risk = _risk(settings)
    valid_first = (risk.is_null() | _time.is_null(), False)
    earliest, latest, riskiest = (_time, False), (_time, True), (risk, True)
    # A positive case is judged by the scores that had its event within their horizon.
    foresaw_it = [(foresaw_event(rows, settings), True)] if "outcome" in rows.columns else []
    by_rule = {"first": [earliest, riskiest], "last": [latest, riskiest], "highest": [*foresaw_it, riskiest, earliest]}
    return [valid_first, *by_rule[str(settings.repeats.keep)]]


def _best(rows: pl.DataFrame, orders: list[_Order], then_by: list[str]) -> pl.Series:
    """For each case in turn, the place of its row that would be sorted first, with nulls last.

    Ties are told apart by further columns, so that the rows' order cannot show.
    """
    needed = {*then_by, *(name for value, _ in orders for name in value.meta.root_names())}
    rivals = rows.select(_CASE, *needed).with_row_index(_ROW)
    for value, descending in orders:
        rivals = rivals.filter(value.eq_missing((value.max() if descending else value.min()).over(_CASE)))
    in_order = rivals.sort(_CASE, *(pl.col(name).cast(pl.String) for name in then_by), nulls_last=True)
    return in_order.filter(pl.col(_CASE).is_first_distinct())[_ROW]


def _risk(settings: Settings) -> pl.Expr:
    """The score turned so that higher is riskier; null where it is not a valid score."""

    def under(scoring: Scoring) -> pl.Expr:
        return pl.when(is_scored(scoring, settings.model.no_score)).then(pl.col("score") * scoring.sign)

    return by_version(settings, under)


def by_version(settings: Settings, under: Callable[[Scoring], pl.Expr]) -> pl.Expr:
    """For each row, what holds under the rules of its version."""
    written_version = pl.col("version").cast(pl.String).str.strip_chars().str.to_lowercase()
    found = under(settings.scoring())
    for version in settings.versions:
        is_version = written_version.is_in([version.lower(), fold(version)])
        found = pl.when(is_version).then(under(settings.scoring(version))).otherwise(found)
    return found
