"""One pass over a unit's rows: validate each batch, count it and let it go."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

import polars as pl

from ...schemas.errors import too_many_versions
from ...schemas.names import ALL, MAX_VERSIONS, MISSING
from ...schemas.periods import Calendar, day_number, numbered_day
from ...schemas.rows import is_dated
from ...schemas.settings import Settings, Source
from ..read.batches import Batches
from ..read.columns import Bands
from ..read.units import Raw, Unit, open_files
from ..read.values import fold
from .cells import CellCounter
from .counts import as_counts, together
from .groups import codes_of, grouped, runs
from .validate import validate_rows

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
    batches = Batches(scores, outcomes, source, settings, bands, as_of)
    for batch in batches:
        counter.add(batch)
    rows = counter.rows + batches.notes["repeated_score"] + batches.notes["scored_after_event"]
    valid = (as_of, as_of) if batches.by_id else (counter.valid_from, counter.valid_to)
    return Counted(counter.finish(batches.notes), rows, *valid, batches.outcomes_until)


class _Counter:
    def __init__(self, settings: Settings, as_of: date) -> None:
        self.settings, self.as_of = settings, as_of
        self.calendar = Calendar(settings.periods.length)
        self.versions: dict[str, CellCounter] = {}
        self.days: Counter[int] = Counter()
        self.failures: Counter[tuple[date | None, str]] = Counter()
        self.rows, self.valid_to = 0, date.max

    def add(self, batch: pl.DataFrame) -> None:
        self.rows += batch.height
        if "version" not in batch.columns:
            self._add_version(batch, ALL)
            return
        if batch["version"].n_unique() > MAX_VERSIONS:
            raise too_many_versions(self.settings.columns.version)
        for (version,), rows in batch.partition_by("version", as_dict=True).items():
            name = (version or "").strip() or MISSING
            self._add_version(rows, next((v for v in self.settings.versions if fold(v) == fold(name)), name))

    def _add_version(self, rows: pl.DataFrame, version: str) -> None:
        if version not in self.versions:
            self.versions[version] = CellCounter(self.settings, version, self.settings.scoring(version))
        cells, rows = self.versions[version], self._before_as_of(rows)
        if codes := self.settings.model.no_score:
            coded = rows.select(pl.col("score").is_in(codes).fill_null(False)).to_series()
            unscored, rows = rows.filter(coded), rows.filter(~coded)
            stand_in = unscored.with_columns(
                pl.col("^decision$").fill_null(0), score=pl.lit(cells.scoring.low, pl.Float64)
            )
            if (unscored := self._validated(stand_in, cells)).height:
                cells.add_unscored(unscored)
        if (rows := self._validated(rows, cells)).height:
            cells.add(rows)

    def _before_as_of(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows that are not dated on or after `as_of`, whose days are noted."""
        # Rows tend to come in order of time, and a missing day counts as the placeholder 1970-01-01.
        numbers = codes_of(rows["day"], null=0)
        starts, lengths = runs(numbers)
        days = grouped("day", numbers[starts]).total({"n": lengths})
        # A column can hold days that Python cannot, such as a database's "infinity".
        dated = is_dated(days["day"].clip(day_number(date.min), day_number(date.max)).astype("datetime64[D]"))
        limit = day_number(self.as_of)
        found = dict(zip(days["day"][dated].tolist(), days["n"][dated].tolist(), strict=True))
        self.days.update({day: n for day, n in found.items() if day < limit})
        if ahead := [day for day in found if day >= limit]:
            self.valid_to = min(self.valid_to, numbered_day(min(ahead)))
            return rows.filter(((_day < self.as_of) | ~is_dated(_day)).fill_null(True))
        return rows

    def _validated(self, rows: pl.DataFrame, cells: CellCounter) -> pl.DataFrame:
        valid, failed = validate_rows(rows, cells.scoring)
        if failed is not None:
            by_day = failed.with_columns(invalid_rows=True).group_by("day").sum()
            for day, rule, n in by_day.unpivot(index="day").filter(pl.col("value") > 0).rows():
                self.failures[day and self.calendar.floor(day), rule] += n
        return valid

    @property
    def valid_from(self) -> date:
        return numbered_day(max(self.days) + 1) if self.days else date.min

    def finish(self, notes: dict[str, int]) -> pl.DataFrame:
        parts = [part for cells in self.versions.values() for part in cells.counts()]
        if self.days:
            days = list(map(numbered_day, self.days))
            periods = list(map(self.calendar.floor, days))
            parts.append(as_counts("days", period=periods, day=days, n=list(self.days.values())))
        if broken := self.failures + Counter({(None, rule): n for rule, n in notes.items()}):
            periods, rules = zip(*broken, strict=True)
            parts.append(as_counts("quality", period=periods, other=rules, n=list(broken.values())))
        return together(parts)
