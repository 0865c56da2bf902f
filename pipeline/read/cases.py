"""From scored rows to cases: outcomes joined by id, and one score for each id."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta

import polars as pl

from ...schemas.errors import InputError
from ...schemas.names import FEWEST_TO_TELL_TWINS, STILL_SCORED, STILL_WATCHED
from ...schemas.rows import DAYS_SEEN, is_dated
from ...schemas.settings import Settings
from ...schemas.sources import Outcomes
from .events import Events, midnight_is_a_day
from .faults import Unchecked
from .feed_end import FeedEnd, feed_end
from .first_scores import with_first_scores
from .follow_up import at_the_horizon
from .repeats import CASE_TIME
from .shares import Shares, in_shares, loose_id
from .units import drops_repeats
from .watching import cases_of, still_scored

_id = pl.col("id")
_time = pl.col("time")
_event = pl.col("event")


def _alike(files: list[Unchecked], id_type: pl.DataType) -> list[Unchecked]:
    """Files whose types may differ, with the same ones and with their numbers."""
    types = {"id": id_type, "time": pl.Datetime("us"), "event": pl.Datetime("us")}
    alike = []
    for number, file in enumerate(files):
        cast = [pl.col(name).cast(types[name]) for name in file.rows.collect_schema() if name in types]
        alike.append(replace(file, rows=file.rows.with_columns(*cast, file=pl.lit(number, pl.UInt32))))
    return alike


@dataclass
class Cases:
    settings: Settings
    as_of: date
    # How far the last run found the feed of events complete.
    complete_until: date | None = None
    # Rows that were set aside or matched nothing, by rule.
    notes: Counter[str] = field(default_factory=Counter)
    feed_end: FeedEnd | None = None
    # The cases that later scores can still change, by rule and by the day of their first score.
    unfinished: dict[str, Counter[date]] = field(default_factory=lambda: defaultdict(Counter))
    # With a repeat rule, the rows of each day before it chose among them.
    days_before_repeats: Counter[date] = field(default_factory=Counter)
    _matched: int = 0
    _midnight_is_a_day: bool = True

    def batches(self, scores: list[Unchecked], outcomes: list[Unchecked]) -> Iterator[pl.DataFrame]:
        id_types = {file.rows.collect_schema()["id"] for file in (*scores, *outcomes)}
        id_type = id_types.pop() if len(id_types) == 1 else pl.String()
        tables = [_alike(files, id_type) for files in (scores, outcomes) if files]
        with in_shares(tables) as shares:
            source = self.settings.outcomes
            if source and outcomes and not source.label:
                self.feed_end = self._feed_end(source, shares)
            if source and outcomes and source.event_time:
                self._midnight_is_a_day = midnight_is_a_day((known for _, known in shares("id", "event")), self.as_of)
            yield from self._of_shares(shares, several_files=len(scores) > 1)
        if self.notes["outcome_unmatched"] and not self._matched:
            raise InputError(
                "No id of the `[outcomes]` source is among the scored rows. Check `columns.id` and "
                "`outcomes.id`, and that both write ids the same way, leading zeros included."
            )

    def _latest_score(self, shares: Shares) -> datetime | None:
        latest = (rows.select(_time.filter(_time < self.as_of).max()).item() for rows, *_ in shares("id", "time"))
        return max(filter(None, latest), default=None)

    def _of_shares(self, shares: Shares, several_files: bool) -> Iterator[pl.DataFrame]:
        # A row with no real time stays, to be counted as invalid.
        is_due = ((_time < self.as_of) | ~is_dated(_time.dt.date())).fill_null(True)
        latest = self._latest_score(shares) if drops_repeats(self.settings) else None
        for rows, *known in shares():
            rows = rows.filter(is_due)
            if drops_repeats(self.settings):
                days = rows.group_by(day=_time.dt.date()).len().filter(is_dated(pl.col("day")))
                self.days_before_repeats.update(dict(days.rows()))
                self.unfinished[STILL_SCORED].update(still_scored(rows, latest))
            elif self.settings.repeats.keep and several_files:
                _refuse_rows_in_two_files(rows)
            self.notes["id_missing"] += rows["id"].null_count()
            outcome_rows = known[0].drop("file") if known else None
            cases = self._cases(rows, outcome_rows)
            if self.settings.model.early_days and self.settings.repeats.keep in ("highest", "last"):
                cases = with_first_scores(cases, self._by_first_score()._cases(rows, outcome_rows))
            # A case belongs to the period of its first score, which later scores cannot move.
            yield cases.with_columns(time=pl.coalesce(f"^{CASE_TIME}$", "time"))

    def _cases(self, rows: pl.DataFrame, known: pl.DataFrame | None) -> pl.DataFrame:
        source = self.settings.outcomes
        cases = self._joined(rows, known, source) if source and known is not None else self._one_each(rows)
        cases = at_the_horizon(cases.lazy(), self.settings).collect()
        if not (source and source.eligible):
            return cases
        return cases.with_columns(
            pl.when("eligible").then(pl.col(f"^{DAYS_SEEN}$")).otherwise(0),
            outcome=pl.when("eligible").then("outcome"),
        )

    def _by_first_score(self) -> "Cases":
        """Its notes would say again what these do."""
        repeats = self.settings.repeats.model_copy(update={"keep": "first"})
        return replace(self, settings=self.settings.model_copy(update={"repeats": repeats}), notes=Counter())

    def _feed_end(self, source: Outcomes, shares: Shares) -> FeedEnd:
        if through := source.complete_through:
            return FeedEnd(min(self.as_of - timedelta(days=1), through) + timedelta(days=1))
        if source.event_time:
            return feed_end(shares("id", "time", "event"), self.settings.horizon_days, self.as_of, self.complete_until)
        return FeedEnd(self.as_of)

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
            cases = self._one_each(self._with_labels(rows, matched))
        else:
            known_until = datetime.combine(self.feed_end.complete_until if self.feed_end else self.as_of, time())
            still_watched = self.unfinished[STILL_WATCHED]
            events = Events(self.settings, source, known_until, self._midnight_is_a_day, self.notes, still_watched)
            cases = events.cases(rows, matched)
        return cases

    @staticmethod
    def _refuse_near_matches(rows: pl.DataFrame, known: pl.DataFrame) -> None:
        loosely = loose_id(rows.schema["id"])
        strays = known.join(rows, on="id", how="anti").select(loosely)
        spare = rows.join(known, on="id", how="anti").select(loosely)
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

    def _one_each(self, rows: pl.DataFrame) -> pl.DataFrame:
        return cases_of(rows, self.settings, self.notes)


def _refuse_rows_in_two_files(rows: pl.DataFrame) -> None:
    """Where each row is a case, no rule for repeats sees an export that was saved twice."""
    same = [name for name in ("id", "time", "score", "version") if name in rows.columns]
    twice = rows.drop_nulls("id").group_by(same).agg(pl.col("file").n_unique()).filter(pl.col("file") > 1).height
    if twice >= FEWEST_TO_TELL_TWINS:
        raise InputError(
            f"At least {twice:,} rows stand in two of the source's files, with the same id, time and score, and would "
            "be counted twice. Remove the copy, or leave it out with a glob in `source.path`."
        )
