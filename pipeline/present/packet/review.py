"""What one model's part of a packet is made from. No case after the term has any part in it but the baseline's."""

import polars as pl

from ....schemas.errors import InputError
from ....schemas.frames import frame_schema
from ....schemas.names import ALL
from ....schemas.settings import Settings
from ...alert.find import Findings, find_alerts
from ...cube.figures import Figures, measure
from ...cube.slices import Slice
from ...cube.timeline import Windows
from ...state.cubes import assemble_cubes, stored_counts
from ...state.past import cubes_before
from ...system.caching import cached_property
from ...tables.blocks import table_of
from ...tables.changes import changes_table
from ..column_names import ColumnNames
from .figures import TermFigures
from .term import Term


class Review:
    def __init__(self, settings: Settings, term: Term) -> None:
        self.state, counts = stored_counts(settings)
        self.run = self.state.runs[-1]
        # These two need no recount, so today's apply.
        ran = self.state.settings_or(settings)
        self.settings = ran.model_copy(update={"about": settings.about, "privacy": settings.privacy})
        self.term = term = term.in_periods_of(ran.periods.length, settings.name)
        if term.end > self.run.as_of:
            raise InputError(
                f"`{settings.name}` was last run as of {self.run.as_of}, when {term} had not ended. "
                f"Use `fairdrift run` on or after {term.end}."
            )
        today = assemble_cubes(counts, self.settings, self.state, self.run.as_of)
        self.ledger, self.calendar = today.ledger, today.ledger.calendar
        self.periods = term.periods(self.calendar)
        in_use = [cube for cube in today.cubes if cube.timeline.window(term.within(cube.timeline))]
        # For each version with cases in the term: its whole, and then its segments.
        self.versions = [[TermFigures(part, term) for part in cube.parts] for cube in in_use]
        self._past = cubes_before(term.end, today, counts, self.state)

    @cached_property
    def _past_figures(self) -> list[Figures]:
        parts = self._past.parts if self._past else []
        return [measure(cube, Windows(cube.timeline.spans, cube.timeline.compared_spans)) for cube in parts]

    @cached_property
    def replayed(self) -> Findings:
        """What the alerts make of the cases up to the term's end."""
        if not self._past:
            return Findings([], set(), [], {})
        return find_alerts(self._past.ledger, list(zip(self._past.parts, self._past_figures, strict=True)))

    @cached_property
    def detectable(self) -> pl.DataFrame:
        return table_of("detectable", self.replayed.detectable)

    @cached_property
    def changes(self) -> pl.DataFrame:
        """The `changes` table, as the cases up to the term's end make it."""
        if not self._past:
            return pl.DataFrame(schema=frame_schema("changes"))
        return changes_table(self._past.parts, self._past_figures, self.replayed.alerts)

    @cached_property
    def names(self) -> ColumnNames:
        return ColumnNames(self.settings)

    def called(self, attribute: str) -> str:
        return self.names.of(attribute)

    def who(self, one: Slice) -> str:
        return str(one if one.attribute == ALL else one._replace(attribute=self.called(one.attribute)))
