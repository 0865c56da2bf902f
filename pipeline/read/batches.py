"""A unit's rows as a stream of batches, ready to be validated and counted."""

from collections import Counter
from collections.abc import Iterator
from datetime import date

import polars as pl

from ...schemas.settings import BaselineSource, Settings, Source
from .cases import Cases
from .columns import Bands, check_faults, clock_of, label_column, outcome_rows, scored_rows
from .units import Raw, needs_ids

# Large enough that the work on a batch outweighs its overhead, and small enough to keep memory flat.
BATCH_ROWS = 400_000


class Batches:
    """Frames of `day`, `score`, the labels as categories and, where set, `outcome`, `version` and `decision`.

    `notes` and `outcomes_until` are known once every batch has been taken.
    """

    def __init__(
        self, scores: Raw, outcomes: Raw, source: Source, settings: Settings, bands: Bands, as_of: date
    ) -> None:
        self._settings, self._scores, self._outcomes = settings, scores, outcomes
        codings = {
            label_column(settings, name): pl.Categorical(pl.Categories.random()) for name in settings.columns.labelled
        }
        self._frames = [
            _coded(scored_rows(rows, source, origin, settings, bands), codings, len(scores) > 1)
            for rows, origin in scores
        ]
        # Whether rows are joined or chosen by their ids, which makes them depend on `as_of` in more than their days.
        self.by_id = needs_ids(settings) and not isinstance(source, BaselineSource)
        self._cases = Cases(settings, as_of)

    @property
    def notes(self) -> Counter[str]:
        """Rows that were set aside or matched nothing, by rule."""
        return self._cases.notes

    @property
    def outcomes_until(self) -> date | None:
        return self._cases.outcomes_until

    def __iter__(self) -> Iterator[pl.DataFrame]:
        if not self.by_id:
            for frame in self._frames:
                for batch in _with_day(frame).collect_batches(chunk_size=BATCH_ROWS, maintain_order=False):
                    yield check_faults(batch)
            return
        settings, source = self._settings, self._settings.outcomes
        clock = clock_of(self._scores[0][0], settings)
        known = [outcome_rows(rows, source, origin, settings, clock) for rows, origin in self._outcomes if source]
        for share in self._cases.batches(self._frames, known):
            yield from _with_day(share.lazy()).collect().iter_slices(BATCH_ROWS)


def _with_day(rows: pl.LazyFrame) -> pl.LazyFrame:
    wanted = pl.col("^(score|outcome|version|decision|label .*|fault: (?s).*)$")
    return rows.select(wanted, day=pl.col("time").cast(pl.Date))


def _coded(rows: pl.LazyFrame, codings: dict[str, pl.Categorical], again: bool) -> pl.LazyFrame:
    """Labels as codes. Those that already are keep their own, unless files have to be coded `again` alike."""
    schema = rows.collect_schema()
    return rows.with_columns(
        pl.col(label).cast(coding) for label, coding in codings.items() if again or schema[label] == pl.String
    )
