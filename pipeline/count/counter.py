"""One pass over a unit's rows: validate each batch, count it and let it go."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from ...schemas.periods import Calendar
from ...schemas.rows import COUNT, DAYS_SEEN, cases_in_row, is_dated
from ...schemas.scoring import Scoring
from ...schemas.settings import Settings
from ..read.batches import Batches
from ..read.bundles import bundle_batches
from ..read.units import Opened, Unit, open_unit
from . import aggregate
from .binning import Binning
from .by_file import ByFile
from .by_period import by_period
from .counts import Counts, together
from .early import at_age, at_first_score
from .follow_up import follow_up_combinations
from .grid import FLOATS, Grid, at_levels, first_grid, grid_of
from .input_aggregate import input_combinations
from .room import Room
from .tallies import DAYS, EARLY, EARLY_FOLLOW_UP, FOLLOW_UP, INPUTS, QUALITY, REPEATED_DAYS, SCORES, TALLIES, ZOOMED
from .validate import validate_rows
from .versions import by_version
from .watch_aggregate import watch_combinations

# Combinations wait until there are this many, so that margins are taken seldom and memory stays flat.
MOST_WAITING = 400_000
_day = pl.col("day")


@dataclass(frozen=True)
class Counted:
    counts: Counts
    rows: int
    # The `as_of` days, both included, for which counting the same rows would give the same counts.
    valid_from: date
    valid_to: date
    outcomes_until: date | None
    heard_until: date | None = None
    # Of a bundle.
    by_file: ByFile | None = None


def count_unit(unit: Unit, settings: Settings, binning: Binning, as_of: date) -> Counted:
    if unit.is_bundle:
        return _count_bundle(unit, settings, binning, as_of)
    with open_unit(unit, settings) as opened:
        return count_rows(opened, settings, binning, as_of, unit.complete_until)


def _count_bundle(bundle: Unit, settings: Settings, binning: Binning, as_of: date) -> Counted:
    counter = _Counter(settings, binning, as_of, ByFile())
    for batch in bundle_batches(bundle, settings, binning.bands, binning.numeric_inputs, as_of):
        counter.add(batch)
    counts = counter.finish(notes={}, days_before_repeats={}, unfinished={})
    return Counted(counts, counter.rows, *counter.valid_days, None, by_file=counter.by_file)


def count_rows(
    opened: Opened, settings: Settings, binning: Binning, as_of: date, complete_until: date | None = None
) -> Counted:
    counter = _Counter(settings, binning, as_of)
    batches = Batches(opened, settings, binning.bands, binning.numeric_inputs, as_of, complete_until)
    for batch in batches:
        counter.add(batch)
    counts = counter.finish(batches.notes, batches.days_before_repeats, batches.unfinished)
    rows = counter.rows + batches.notes["repeated_score"] + batches.notes["scored_after_event"]
    if batches.by_id:
        return Counted(counts, rows, as_of, as_of, *(batches.feed_end or (None, None)))
    return Counted(counts, rows, *counter.valid_days, None)


class _Counter:
    def __init__(self, settings: Settings, binning: Binning, as_of: date, by_file: ByFile | None = None) -> None:
        self.settings, self.binning, self.as_of, self.by_file = settings, binning, as_of, by_file
        self.calendar = Calendar(settings.periods.length)
        self.rows = 0
        # The first day on or after `as_of` that has rows, which are left out.
        self.first_day_ahead = date.max
        # By version and grid, the level that its rows have needed so far.
        self.levels: dict[tuple[str, int], int] = {}
        # By `Tally.counts`, what is yet to be tallied.
        self.waiting: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self.counts = Counts()

    @property
    def valid_days(self) -> tuple[date, date]:
        """Once finished, the first and last `as_of` that would leave out the same rows."""
        last_day = max(self.counts[DAYS]["day"], default=None)
        return last_day + timedelta(days=1) if last_day else date.min, self.first_day_ahead

    def add(self, batch: pl.DataFrame) -> None:
        self.rows += batch.height
        if COUNT in batch.columns:
            batch = batch.filter(pl.col(COUNT).ne_missing(0))
        for rows, period in by_period(*self._before_as_of(batch)):
            self._add_part(rows, period)
        # Summing costs as much as the counts so far, so it waits for as many rows as they have.
        if sum(frame.height for frames in self.waiting.values() for frame in frames) > max(
            MOST_WAITING, self.counts[SCORES].height // 4
        ):
            self._tally()

    def finish(
        self,
        notes: Mapping[str, int],
        days_before_repeats: Mapping[date, int],
        unfinished: Mapping[str, Mapping[date, int]],
    ) -> Counts:
        if days := [(self.calendar.floor(day), day, rows) for day, rows in days_before_repeats.items()]:
            self.waiting["repeated"].append(pl.DataFrame(days, REPEATED_DAYS.columns, orient="row"))
        noted = [
            (self.calendar.floor(day), rule, n) for rule, by_day in unfinished.items() for day, n in by_day.items()
        ]
        if noted := [*noted, *((None, rule, rows) for rule, rows in notes.items() if rows)]:
            self.waiting["noted"].append(pl.DataFrame(noted, QUALITY.columns, orient="row"))
        self._tally()
        return self.counts

    def _before_as_of(self, batch: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The rows that are not dated on or after `as_of`, and their days, each with its period. Those are noted."""
        if COUNT in batch.columns:
            runs = batch.select("day", rows=cases_in_row(batch.columns))
        else:
            # Rows tend to come in order of time, so there are few runs of one day.
            runs = batch["day"].rle().struct.rename_fields(["rows", "day"]).struct.unnest()
        days = runs.group_by("day").agg(pl.col("rows").cast(pl.Int64).sum()).filter(is_dated(_day))
        if ahead := days.filter(_day >= self.as_of)["day"].to_list():
            self.first_day_ahead = min(self.first_day_ahead, *ahead)
            days = days.filter(_day < self.as_of)
            batch = batch.filter(((_day < self.as_of) | ~is_dated(_day)).fill_null(True))
        periods = pl.Series([self.calendar.floor(day) for day in days["day"]], dtype=pl.Date)
        days = days.with_columns(period=periods)
        self.waiting["dated"].append(days)
        return batch, days

    def _add_part(self, part: pl.DataFrame, period: pl.Expr) -> None:
        if self.by_file:
            self.by_file.add_days(part, period)
        for version, rows in by_version(part, self.settings):
            scoring = self.settings.scoring(version)
            if codes := self.settings.model.no_score:
                coded = pl.col("score").is_in(codes).fill_null(False)
                self._add_unscored(rows.filter(coded), period, version, scoring)
                rows = rows.filter(~coded)
            self._add_cases(rows, period, version, scoring)

    def _add_cases(self, rows: pl.DataFrame, period: pl.Expr, version: str, scoring: Scoring) -> None:
        rows = self._valid(rows, period, scoring)
        if self.by_file and rows.height:
            self.by_file.add_cases(rows, period, version, scoring, self.settings)
        if self.settings.columns.inputs and rows.height:
            self._wait(INPUTS.counts, input_combinations(rows, period, self.settings, self.binning), version)
        if rows.height:
            for kind, combinations in watch_combinations(rows, period, self.settings, scoring):
                self._wait(kind, combinations, version)
        for own, grid, zoomed in self._by_grid(rows, version, scoring):
            self._add_on_grid(own, period, version, grid, zoomed)
        # A separate baseline may have outcomes and no times of events.
        if self.settings.model.early_days and DAYS_SEEN in rows.columns:
            for own, grid, zoomed in self._by_grid(at_first_score(rows), version, scoring):
                self._add_early(own, period, version, grid, zoomed)

    def _by_grid(self, rows: pl.DataFrame, version: str, scoring: Scoring) -> Iterator[tuple[pl.DataFrame, Grid, bool]]:
        """The rows to count on each grid, and whether they are also on the next."""
        grid = first_grid(scoring)
        for depth, zoom in enumerate(self.binning.zooms.get(version, []), 1):
            inside = grid.bin_of(pl.col("score"), zoom.level).cast(pl.Int64).is_in(zoom.bins)
            yield rows.filter(~inside), grid, False
            rows = rows.filter(inside)
            yield rows, grid, True
            grid = grid_of(FLOATS + depth, scoring)
        yield rows, grid, False

    def _add_on_grid(self, rows: pl.DataFrame, period: pl.Expr, version: str, grid: Grid, zoomed: bool) -> None:
        if rows.is_empty():
            return
        key = (version, grid.number)
        level = self.levels[key] if key in self.levels else grid.first_level(rows["score"])
        combinations = aggregate.case_combinations(rows, period, self.settings, grid, level)
        self.levels[key] = grid.level_for(level, combinations["bin"].unique().to_numpy())
        tally = ZOOMED if grid.number > FLOATS else SCORES
        self._wait(tally.counts, combinations.with_columns(zoomed=zoomed), version)
        if self.settings.has_follow_up and tally is SCORES:
            self._wait(FOLLOW_UP.counts, follow_up_combinations(rows, period, self.settings, grid, level), version)

    def _add_early(self, rows: pl.DataFrame, period: pl.Expr, version: str, grid: Grid, zoomed: bool) -> None:
        if rows.is_empty():
            return
        level = self.levels.get((version, grid.number), 0)
        for days in self.settings.model.early_days:
            aged, settings, age = at_age(rows, days), self.settings.at_age(days), pl.lit(days, pl.Int32)
            combinations = aggregate.case_combinations(aged, period, settings, grid, level)
            self._wait(EARLY.counts, combinations.with_columns(zoomed=zoomed, days=age), version)
            if settings.has_follow_up and grid.number <= FLOATS:
                followed = follow_up_combinations(aged, period, settings, grid, level)
                self._wait(EARLY_FOLLOW_UP.counts, followed.with_columns(days=age), version)

    def _add_unscored(self, rows: pl.DataFrame, period: pl.Expr, version: str, scoring: Scoring) -> None:
        # Only their times can be at fault, so a valid score and decision stand in.
        rows = rows.with_columns(pl.col("^decision$").fill_null(0), score=pl.lit(scoring.low, pl.Float64))
        if (rows := self._valid(rows, period, scoring)).height:
            self._wait("unscored", aggregate.unscored_combinations(rows, period, self.settings), version)

    def _valid(self, rows: pl.DataFrame, period: pl.Expr, scoring: Scoring) -> pl.DataFrame:
        """The valid rows. The others are noted, by period and rule."""
        broken = validate_rows(rows, scoring)
        if broken.is_empty():
            return rows
        broken = broken.with_columns(invalid_rows=pl.any_horizontal(pl.all()))
        placed = rows.select(period=pl.when(is_dated(_day)).then(period), cases=cases_in_row(rows.columns))
        of_periods = broken.hstack(placed).group_by("period").agg((pl.col(broken.columns) * pl.col("cases")).sum())
        by_rule = of_periods.unpivot(index="period", variable_name="rule", value_name="rows")
        self.waiting["noted"].append(by_rule.filter(pl.col("rows") > 0).cast(pl.Schema(QUALITY.columns)))
        return rows.filter(~broken["invalid_rows"])

    def _wait(self, kind: str, combinations: pl.DataFrame, version: str) -> None:
        self.waiting[kind].append(combinations.with_columns(version=pl.lit(version, pl.Categorical)))

    def _tally(self) -> None:
        waiting = {kind: pl.concat(frames, how="diagonal") for kind, frames in self.waiting.items() if frames}
        self.waiting.clear()
        for kind in waiting.keys() & {tally.counts for tally in TALLIES if "bin" in tally.keys}:
            waiting[kind] = at_levels(waiting[kind], self.levels)
        found = {
            tally.name: frame
            for tally in TALLIES
            if tally.counts in waiting
            if (frame := aggregate.count_tally(tally, waiting[tally.counts], self.settings)).height
        }
        if not self.counts.frames:
            self.counts = Counts(found)
            return
        earlier = self.counts.each(lambda tally, frame: at_levels(frame, self.levels) if "bin" in tally.keys else frame)
        self.counts = together([earlier, Counts(found)]).summed()
        aggregate.refuse_too_many(self.counts.frames.values(), self.settings)
        Room(self.settings).add(self.counts)
