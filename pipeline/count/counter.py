"""One pass over a unit's rows: validate each batch, count it and let it go."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from ...schemas.errors import too_many_subgroups, too_many_versions
from ...schemas.names import ALL, MAX_SUBGROUPS, MAX_VERSIONS, MISSING
from ...schemas.rows import is_dated
from ...schemas.settings import BaselineSource, Settings, Source
from ..periods import Calendar
from ..read.cases import Cases
from ..read.columns import Bands, check_faults, clock_of, label_column, outcome_rows, scored_rows
from ..read.units import Raw, Unit, needs_ids, open_files
from ..read.values import fold, tidy
from .cells import CellCounter
from .counts import as_counts, summed, together
from .validate import validate_rows

BATCH_ROWS = 500_000
_day = pl.col("day")


@dataclass(frozen=True)
class Counted:
    counts: pl.DataFrame
    rows: int
    # The `as_of` days, both included, for which counting the same rows would give the same counts.
    valid_from: date
    valid_to: date
    outcomes_until: date | None


def count_unit(unit: Unit, settings: Settings, bands: Bands, as_of: date) -> Counted:
    with (
        open_files(unit.files, unit.source, settings) as scores,
        open_files(unit.outcome_files, settings.outcomes, settings) as outcomes,
    ):
        return count_rows(scores, outcomes, unit.source, settings, bands, as_of)


def count_rows(scores: Raw, outcomes: Raw, source: Source, settings: Settings, bands: Bands, as_of: date) -> Counted:
    counter = _Counter(settings, as_of)
    frames = [counter.coded(scored_rows(rows, source, origin, settings, bands)) for rows, origin in scores]
    if isinstance(source, BaselineSource) or not needs_ids(settings):
        for frame in frames:
            for batch in _with_day(frame).collect_batches(chunk_size=BATCH_ROWS, maintain_order=False):
                counter.add(check_faults(batch))
        return Counted(counter.finish({}), counter.rows, counter.valid_from, counter.valid_to, None)
    cases, feed = Cases(settings, as_of), settings.outcomes
    known = [
        outcome_rows(rows, feed, origin, settings, clock_of(scores[0][0], settings))
        for rows, origin in outcomes
        if feed
    ]
    for share in cases.batches(frames, known):
        for batch in _with_day(share.lazy()).collect().iter_slices(BATCH_ROWS):
            counter.add(batch)
    rows = counter.rows + cases.notes["repeated_score"] + cases.notes["scored_after_event"]
    return Counted(counter.finish(cases.notes), rows, as_of, as_of, cases.outcomes_until)


def _with_day(rows: pl.LazyFrame) -> pl.LazyFrame:
    wanted = pl.col("^(score|outcome|version|decision|label .*|fault: (?s).*)$")
    return rows.select(wanted, day=pl.col("time").cast(pl.Date))


class _Counter:
    def __init__(self, settings: Settings, as_of: date) -> None:
        self.settings, self.as_of = settings, as_of
        self.calendar = Calendar(settings.periods.length)
        self.columns = {label_column(settings, name): name for name in settings.columns.labelled}
        self.categories = {label: pl.Categories.random() for label in self.columns}
        self.versions: dict[str, CellCounter] = {}
        self.parts: list[pl.DataFrame] = []
        self.days: list[pl.DataFrame] = []
        self.failures: list[pl.DataFrame] = []
        self.compacted = 0
        self.rows, self.valid_from, self.valid_to = 0, date.min, date.max

    def coded(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.with_columns(pl.col(label).cast(pl.Categorical(c)) for label, c in self.categories.items())

    def add(self, batch: pl.DataFrame) -> None:
        self.rows += batch.height
        if "version" not in batch.columns:
            self._add_version(batch, ALL)
        else:
            if batch["version"].n_unique() > MAX_VERSIONS:
                raise too_many_versions(self.settings.columns.version)
            for (version,), rows in batch.partition_by("version", as_dict=True).items():
                name = (version or "").strip() or MISSING
                self._add_version(rows, next((v for v in self.settings.versions if fold(v) == fold(name)), name))
        if sum(part.height for cells in self.versions.values() for part in cells.waiting) >= BATCH_ROWS:
            self._flush()

    def _add_version(self, rows: pl.DataFrame, version: str) -> None:
        if version not in self.versions:
            self.versions[version] = CellCounter(self.settings, version, self.settings.scoring(version))
        cells = self.versions[version]
        days = (
            rows["day"].value_counts(name="n")
            if not rows["day"].is_sorted()
            else rows["day"].rle().struct.unnest().select(day="value", n="len")
        )
        later = (_day >= self.as_of) & is_dated(_day)
        if not (ahead := days.filter(later)).is_empty():
            self.valid_to = min(self.valid_to, ahead.select(_day.min()).item())
            rows, days = rows.filter(~later | _day.is_null()), days.filter(~later | _day.is_null())
        unscored = None
        if codes := self.settings.model.no_score:
            coded = rows.select(pl.col("score").is_in(codes).fill_null(False)).to_series()
            unscored, rows = rows.filter(coded), rows.filter(~coded)
            stand_in = unscored.with_columns(
                pl.col("^decision$").fill_null(0), score=pl.lit(cells.scoring.low, pl.Float64)
            )
            unscored = self._validated(stand_in, cells)
        rows = self._validated(rows, cells)
        days = days.filter(is_dated(_day))
        if days.is_empty():
            return
        self.days.append(days)
        first, last = days.select(_day.min()).item(), days.select(_day.max()).item()
        self.valid_from = max(self.valid_from, date.fromordinal(last.toordinal() + 1))
        ranges = {label: (0, len(names) - 1) for label, names in self._raw_names().items()}
        if unscored is not None and unscored.height:
            cells.add_unscored(unscored, first, last)
        if rows.height:
            cells.add(rows, first, last, ranges)

    def _validated(self, rows: pl.DataFrame, cells: CellCounter) -> pl.DataFrame:
        valid, failed = validate_rows(rows, cells.scoring)
        if failed is not None:
            by_day = failed.with_columns(invalid_rows=True).group_by("day").sum()
            self.failures.append(
                by_day.unpivot(index="day", variable_name="other", value_name="n").filter(pl.col("n") > 0)
            )
        return valid

    def _raw_names(self) -> dict[str, list[str | None]]:
        names = {}
        for label, categories in self.categories.items():
            found = categories.to_series()
            # Spellings of one subgroup count apart until they are measured, so this is the loose check.
            if found.len() > 4 * MAX_SUBGROUPS:
                raise too_many_subgroups(self.columns[label])
            names[label] = [None, *found]
        return names

    def _flush(self) -> None:
        names = {
            label: [MISSING if fold(name or "") in ("", "nan") else tidy(name) for name in found]
            for label, found in self._raw_names().items()
        }
        fresh = [part for cells in self.versions.values() for part in cells.flush(names)]
        self.parts += fresh
        # Summing costs as much as the rows held, so it waits until they have doubled.
        held = sum(part.height for part in self.parts)
        if not self.compacted:
            self.compacted = held
        elif held > 2 * max(self.compacted, BATCH_ROWS):
            self.parts = [summed(self.parts)]
            self.compacted = self.parts[0].height

    def finish(self, notes: dict[str, int]) -> pl.DataFrame:
        self._flush()
        period = _day.dt.truncate({"week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}[self.calendar.length])
        n, queries = pl.col("n").cast(pl.Int64).sum(), []
        if self.days:
            queries.append(as_counts("days", pl.concat(self.days).lazy().group_by("day", period=period).agg(n)))
        if self.failures:
            queries.append(
                as_counts("quality", pl.concat(self.failures).lazy().group_by("other", period=period).agg(n))
            )
        if noted := {rule: count for rule, count in notes.items() if count}:
            queries.append(as_counts("quality", pl.LazyFrame({"other": list(noted), "n": list(noted.values())})))
        return together([*self.parts, *(query.collect(engine="in-memory") for query in queries)])
