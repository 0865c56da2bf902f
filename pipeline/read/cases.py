"""From scored rows to cases: outcomes joined by id, and one score for each id.

Rows are taken in shares by id, each in its own pass over the files. That bounds the
memory without spilling ids to disk.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from itertools import pairwise

import polars as pl

from ...schemas.errors import InputError
from ...schemas.rows import is_dated
from ...schemas.settings import Outcomes, Settings
from .columns import check_faults
from .values import fold

ROWS_PER_PASS = 4_000_000
_SAMPLED_PER_PASS = 1000
_id, _time, _event = pl.col("id"), pl.col("time"), pl.col("event")


def _loosely(rows: pl.LazyFrame | pl.DataFrame) -> pl.Expr:
    """An id without what spreadsheets and other systems tend to change in it."""
    return _id.str.to_lowercase().str.strip_chars_start("0") if rows.collect_schema()["id"] == pl.String else _id


def _shares(rows: pl.LazyFrame, known: pl.LazyFrame | None) -> list[pl.Expr]:
    """Conditions that each id meets exactly one of, and that about `ROWS_PER_PASS` rows meet each."""
    ids = [frame.select("id") for frame in (rows, known) if frame is not None]
    passes = math.ceil(sum(frame.select(pl.len()).collect().item() for frame in ids) / ROWS_PER_PASS)
    if passes <= 1:
        return [pl.lit(True)]
    if rows.collect_schema()["id"] == pl.String:
        return [_loosely(rows).hash() % passes == number for number in range(passes)]
    # Numbered ids tend to rise with time, and then a range of them lets the reader skip most of the files.
    sample = pl.concat(ids).gather_every(max(1, ROWS_PER_PASS // _SAMPLED_PER_PASS)).collect()["id"].drop_nulls().sort()
    edges = sample.gather_every(_SAMPLED_PER_PASS, _SAMPLED_PER_PASS).unique().sort().to_list()
    edges = [pl.lit(edge, sample.dtype) for edge in edges]
    if not edges:
        return [pl.lit(True)]
    inner = [(_id >= low) & (_id < high) for low, high in pairwise(edges)]
    return [(_id < edges[0]) | _id.is_null(), *inner, _id >= edges[-1]]


@dataclass
class Cases:
    settings: Settings
    as_of: date
    # Rows that were set aside or matched nothing, by rule.
    notes: Counter[str] = field(default_factory=Counter)
    # The first day for which the feed of events is not complete.
    outcomes_until: date | None = None
    _matched: int = 0

    def batches(self, scores: list[pl.LazyFrame], outcomes: list[pl.LazyFrame]) -> Iterator[pl.DataFrame]:
        same_ids = len({frame.collect_schema()["id"] for frame in (*scores, *outcomes)}) == 1

        def together(frames: list[pl.LazyFrame]) -> pl.LazyFrame:
            typed = [
                pl.col("^(time|event)$").cast(pl.Datetime("us")),
                _id if same_ids else _id.cast(pl.String),
            ]
            return pl.concat([frame.with_columns(typed) for frame in frames], how="diagonal")

        rows, source = together(scores), self.settings.outcomes
        known = together(outcomes) if source else None
        if source and known is not None and not source.label:
            self.outcomes_until = self._feed_end(source, known)
        for share in _shares(rows, known):
            batch = check_faults(rows.filter(share).collect())
            batch = batch.filter(((_time < self.as_of) | ~is_dated(_time.dt.date())).fill_null(True))
            self.notes["id_missing"] += batch["id"].null_count()
            if source and known is not None:
                cases = self._joined(batch, check_faults(known.filter(share).collect()), source)
            else:
                cases = self._one_each(batch)
            # A case belongs to the period of its first score, which later scores cannot move.
            yield cases.with_columns(time=pl.coalesce("^case_time$", "time"))
        if self.notes["outcome_unmatched"] and not self._matched:
            raise InputError(
                "No id of the `[outcomes]` source is among the scored rows. Check `columns.id` and "
                "`outcomes.id`, and that both write ids the same way, leading zeros included."
            )

    def _feed_end(self, source: Outcomes, events: pl.LazyFrame) -> date:
        through = source.complete_through
        if through is None and source.event_time:
            latest = (
                events.select(_event.filter((_event < self.as_of) & is_dated(_event.dt.date())).max()).collect().item()
            )
            through = latest.date() if latest else date.min
        return min(self.as_of, through + timedelta(days=1)) if through else self.as_of

    def _joined(self, rows: pl.DataFrame, known: pl.DataFrame, source: Outcomes) -> pl.DataFrame:
        if source.event_time:
            # A table with a row for everyone leaves the time empty, or at a placeholder, where nothing happened.
            dated = known.filter(is_dated(_event.dt.date()))
            self.notes["event_time_missing"] += known.height - dated.height
            known = dated.filter(_event < self.as_of)
        matched = known.join(rows.select("id"), on="id", how="semi")
        if unmatched := known.height - matched.height:
            self.notes["outcome_unmatched"] += unmatched
            self._refuse_near_matches(rows, known)
        self._matched += matched.height
        if source.label:
            cases = self._with_labels(self._one_each(rows), matched)
        else:
            cases = self._with_events(rows, matched, source)
        if source.eligible:
            cases = cases.with_columns(outcome=pl.when("eligible").then("outcome"))
        return cases

    @staticmethod
    def _refuse_near_matches(rows: pl.DataFrame, known: pl.DataFrame) -> None:
        strays, spare = (
            one.join(other, on="id", how="anti").select(_loosely(rows)) for one, other in ((known, rows), (rows, known))
        )
        if near := strays.join(spare, on="id", how="semi").height:
            raise InputError(
                f"At least {near:,} ids of the `[outcomes]` source match scored rows only without their leading "
                "zeros or in another case. Export both with the ids written the same way."
            )

    def _with_labels(self, cases: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
        if labels["id"].n_unique() == labels.height:
            return cases.join(labels, on="id", how="left")
        outcome = pl.col("outcome")
        each = labels.group_by("id").agg(outcome.max(), least=outcome.min())
        self.notes["outcome_duplicated"] += labels.height - each.height
        self.notes["outcome_conflicting"] += int((each["outcome"] != each["least"]).sum())
        agreed = each.filter(outcome == pl.col("least")).select("id", "outcome")
        return cases.join(agreed, on="id", how="left")

    def _with_events(self, rows: pl.DataFrame, events: pl.DataFrame, source: Outcomes) -> pl.DataFrame:
        horizon = timedelta(days=self.settings.model.outcome_horizon_days)
        over = _time + horizon <= datetime.combine(self.outcomes_until or self.as_of, time())
        negative = pl.when(over & _id.is_not_null()).then(0)
        if not source.event_time:
            positive = _id.is_in(events["id"].implode())
            return self._one_each(rows).with_columns(
                outcome=pl.when(positive).then(1).otherwise(negative).cast(pl.Int8)
            )
        # An event at midnight is one known only by its day: it may fall at any time in that day.
        latest = pl.when(_event.dt.time() == time()).then(_event + timedelta(days=1, microseconds=-1)).otherwise(_event)
        lead = timedelta(hours=source.min_lead_hours)
        in_time = (latest >= _time + lead) if lead else (latest > _time)
        if self.settings.repeats.keep not in (None, "all"):
            first = events.group_by("id").agg(_event.min())
            early = rows.join(first, on="id", how="left").filter(in_time.fill_null(True)).drop("event")
            self.notes["scored_after_event"] += rows.height - early.height
            rows = early
        cases = self._one_each(rows).with_row_index("case")
        found = (
            cases.select("case", "id", "time")
            .join(events, on="id")
            .group_by("case")
            .agg(
                hit=(in_time & (_event <= _time + horizon)).any(),
                early=(~in_time).any(),
            )
        )

        self.notes["event_before_score"] += found.filter("early", ~pl.col("hit")).height
        outcome = pl.when("hit").then(1).otherwise(negative).cast(pl.Int8)
        return cases.join(found, on="case", how="left").with_columns(outcome=outcome)

    def _one_each(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The score that stands for each id and version. `case_time` is that of the id's first score."""
        keep, key = self.settings.repeats.keep, [name for name in ("id", "version") if name in rows.columns]
        if keep == "all" or (len(key) == 1 and rows["id"].drop_nulls().n_unique() == rows["id"].count()):
            return rows
        repeats = rows.select((pl.len().over(key) > 1) & _id.is_not_null()).to_series()
        repeated = rows.filter(repeats)
        if repeated.is_empty():
            return rows
        if keep is None:
            raise InputError(
                f"At least {repeated.height:,} rows share their `{self.settings.columns.id}` with another. Set "
                '`repeats.keep` to "first", "last" or "highest", or to "all" if each row is a case.'
            )
        risk = self._risk()
        order = {
            "first": [(_time, False)],
            "last": [(_time, True)],
            "highest": [(risk, True), (_time, False)],
        }[keep]
        # Equal scores at one time are told apart by their labels, so that row order cannot show.
        labels = [name for name in rows.columns if name.startswith(("label ", "decision", "eligible"))]
        order = [(risk.is_null() | _time.is_null(), False), *order, (risk, True)]
        order += [(pl.col(name).cast(pl.String), False) for name in labels]
        shared = [_time.min().over(key).alias("case_time")]
        if "outcome" in rows.columns:
            shared.append(pl.col("outcome").max().over(key))
        chosen = (
            repeated.with_columns(shared)
            .sort([by for by, _ in order], descending=[down for _, down in order], nulls_last=True)
            .unique(key, keep="first")
        )
        self.notes["repeated_score"] += repeated.height - chosen.height
        return pl.concat([rows.filter(~repeats), chosen], how="diagonal")

    def _risk(self) -> pl.Expr:
        """The score turned so that higher is riskier; null where it is not a valid score."""

        def risk(version: str | None) -> pl.Expr:
            scoring, score = self.settings.scoring(version), pl.col("score")
            valid = score.is_between(scoring.low, scoring.high) & ~score.is_in(self.settings.model.no_score)
            return pl.when(valid).then(score * scoring.sign)

        result = risk(None)
        for version in self.settings.versions:
            named = pl.col("version").cast(pl.String).str.strip_chars().str.to_lowercase()
            result = pl.when(named.is_in([version.lower(), fold(version)])).then(risk(version)).otherwise(result)
        return result
