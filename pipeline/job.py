"""One model's run, a method for each stage."""

import json
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from ..schemas.errors import InputError
from ..schemas.frames import Tables
from ..schemas.published import validate_tables
from ..schemas.settings import Settings
from .alert.delivery import Receiver
from .alert.log import utc_now
from .analyse import Analysis
from .present.summary import Summary
from .publish.output import DATABASE, published
from .read.units import find_units
from .state.record import RunRecord, State
from .state.refresh import CountUnits, Refreshed, refresh
from .state.store import RESTORE, Store
from .state.stored import assemble
from .system.database import literal


def record_run(state: State, analysis: Analysis, rows_read: int, restated: list[date]) -> Tables:
    """Add the run to the state, and give all of the model's tables, validated."""
    ledger, settings = analysis.ledger, analysis.ledger.settings
    # A path can name a person's folder or a bucket, and the tables travel further than the settings do.
    shown = settings.model_dump(mode="json", exclude_defaults=True, exclude={"output", "export"})
    for section in ("source", "outcomes", "baseline_source"):
        if section in shown:
            shown[section]["path"] = Path(shown[section]["path"]).name
    state.settings = settings.model_dump(mode="json")
    state.runs.append(
        RunRecord(
            run=len(state.runs) + 1,
            run_at=utc_now(),
            as_of=ledger.as_of,
            product_version=version("fairdrift"),
            settings=json.dumps(shown),
            rows_read=rows_read,
            last_final_period=ledger.last_final,
            periods_restated=",".join(str(period) for period in restated if period != ledger.external) or None,
            periods_retained=",".join(map(str, sorted(ledger.retained))) or None,
        )
    )
    tables = analysis.tables(state.log, [{"model": settings.name, **run.model_dump()} for run in state.runs])
    validate_tables(tables)
    return tables


@dataclass
class Job:
    settings: Settings
    as_of: date
    full: bool = False
    state: State = field(init=False)
    refreshed: Refreshed = field(init=False)
    analysis: Analysis = field(init=False)
    tables: Tables = field(init=False)
    summary: Summary = field(init=False)

    @cached_property
    def store(self) -> Store:
        return Store(self.settings)

    def count(self, count_units: CountUnits, keep: bool = True) -> None:
        """Starts from the stored state each time, so it can be tried again."""
        settings, self.state = self.settings, self.store.load()
        latest = max(self.state.periods, default=date.min)
        if self.state.runs and self.as_of < self.state.runs[-1].as_of and self.as_of <= latest:
            raise InputError(
                f"`--as-of {self.as_of}` would drop periods that were published as of {self.state.runs[-1].as_of}. "
                "To see the past, open the archive, or run with another `output.path` and `output.state`."
            )
        counts, self.refreshed = refresh(
            self.store, self.state, settings, find_units(settings), self.as_of, self.full, count_units, keep
        )
        self.analysis = Analysis(*assemble(counts, settings, self.state, self.as_of))
        self._refuse_lost_history()

    def _refuse_lost_history(self) -> None:
        """The output may know more than the state does, if that was lost or restored from an old backup."""
        output, state, own = (
            Path(self.settings.output.path),
            self.state,
            f"model = {literal(self.settings.name)}",
        )
        with published(output) as connection:
            if connection is None:
                return
            runs = connection.sql(f"select run, run_at from runs where {own} order by run desc limit 1").fetchall()
            if not runs or runs[0] in [(run.run, run.run_at) for run in state.runs]:
                return
            periods = connection.sql(
                f"select distinct period, total from data_quality where {own} and period is not null"
            ).fetchall()
            actions = connection.sql(
                f"select recorded_at from alert_history where {own} and actor is not null"
            ).fetchall()
        rows = self.analysis.ledger.rows
        lost = sorted(
            period for period, total in periods if rows.get(period, 0) < total and period not in state.forgotten
        )
        undone = {when for (when,) in actions} - {event.recorded_at for event in state.log.history}
        if lost or undone:
            what = f"rows of {len(lost)} periods ({lost[0]} to {lost[-1]})" if lost else "acknowledgements or silences"
            raise InputError(
                f"{output / DATABASE} holds {what} of `{self.settings.name}` "
                f"that are not in {self.store.folder} or the "
                f"source, so the state seems lost. {RESTORE} To start afresh, move that database away."
            )

    def measure(self) -> None:
        self.analysis.measure()

    def explain(self) -> None:
        self.analysis.explain()

    def alert(self) -> None:
        state, settings = self.state, self.settings
        if state.settings:
            old = Settings.model_validate(state.settings)
            for name in (None, *sorted(settings.versions.keys() & old.versions.keys())):
                ends = [s.scoring(name).baseline for s in (old, settings)]
                if ends[0] != ends[1]:
                    before, after = (" to ".join(map(str, days)) if days else "a separate source" for days in ends)
                    state.log.add_event(
                        "baseline_moved", None, f"From {before}, to {after}{f', for {name}' if name else ''}."
                    )
        self.analysis.alert(state.log)
        self.tables = record_run(state, self.analysis, self.refreshed.rows_read, self.refreshed.restated)

    def release(self) -> None:
        """Let go of the arrays, so that many models in one command need no more memory than their tables."""
        self.analysis = Analysis(self.analysis.ledger, [])

    def deliver(self, receivers: list[Receiver]) -> list[str]:
        """Tell each receiver its news, and record that only once it has been told."""
        problems, log = [], self.state.log
        for receiver in receivers:
            if news := log.news(receiver.name, receiver.min_severity, self.as_of):
                if problem := receiver.send(self.settings.name, news):
                    problems.append(problem)
                else:
                    log.mark_delivered(receiver.name, news)
                    self.store.save(self.state)
        return problems
