"""The stages of one model's run. Each takes values and returns one, and none reads the clock."""

import json
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from itertools import chain, starmap
from pathlib import Path

from ..schemas.frames import Tables, from_records
from ..schemas.published import validate_tables
from ..schemas.settings import Settings
from ..schemas.tables import TABLES
from .alert.delivery import Receiver
from .alert.dispatch import dispatch
from .alert.find import find_alerts
from .alert.log import AlertLog
from .change.aim import refuse_unknown_names
from .count.validate import validate_counts
from .cube.figures import Figures
from .cube.figures import measure as measure_cube
from .cube.timeline import Windows
from .present.passage import first_few, joined
from .present.summary import Summary
from .publish import output
from .publish.archive import archive, results_digest
from .request import Request
from .state.cubes import Assembled, assemble_cubes
from .state.history import History, set_beside_history
from .state.lost import refuse_lost_state
from .state.record import RunRecord, State
from .state.sources import CountUnits, SourceCounts, count_source
from .stats.arrays import allow_nan
from .system.memory import give_back
from .tables.blocks import stacked, table_of, tables_of
from .tables.changes import changes_table
from .tables.coverage import coverage_table
from .tables.curves import curves_table
from .tables.drift import explanation_tables
from .tables.early import early_table
from .tables.inputs import input_tables
from .tables.metrics import gaps_table, metrics_table
from .tables.records import data_quality, log_tables
from .tables.rows import TableRows
from .tables.score_bands import score_bands_table
from .tables.segment_gaps import segment_gaps_table
from .tables.versions import version_costs

# Rows of tables. With fewer, what was freed is not worth a tenth of a second.
_WORTH_GIVING_BACK = 2_000_000


@dataclass(frozen=True)
class Measured:
    # One for each of the assembled parts.
    figures: list[Figures]
    tables: Tables


@dataclass(frozen=True)
class Alerted:
    log: AlertLog
    tables: Tables


@dataclass(frozen=True)
class Results:
    """One model's run, ready to be published."""

    request: Request
    state: State
    tables: Tables
    # Changes when the results are worth archiving.
    digest: str
    # What the user should hear of that is no alert.
    notices: list[str]

    @property
    def settings(self) -> Settings:
        return self.request.settings


@dataclass(frozen=True)
class Published(Results):
    summary: Summary


def count(request: Request, count_units: CountUnits) -> SourceCounts:
    """Read, validate and count. They are one stage, since no row outlives its batch."""
    counted = count_source(request, count_units)
    validate_counts(counted.counts, request.settings.has_weights)
    return counted


def reconcile(request: Request, counted: SourceCounts) -> History:
    """Set today's counts beside those of earlier runs."""
    history = set_beside_history(request, counted)
    refuse_lost_state(request, history)
    return history


def assemble(request: Request, history: History) -> Assembled:
    assembled = assemble_cubes(history.counts, request.settings, history.state, request.as_of)
    refuse_unknown_names(assembled.cubes)
    return assembled


@allow_nan()
def measure(assembled: Assembled) -> Measured:
    cubes, found, tiers = assembled.parts, [], []
    for cube in cubes:
        spans, compared = cube.timeline.spans, cube.timeline.compared_spans
        figures = measure_cube(cube, Windows(spans, also=compared))
        found.append(figures)
        for tier in (cube, *cube.tiers.values()):
            tiers.append((TableRows(tier, spans, also=compared), figures.tiers.get(tier.tier, figures)))
    # These are lazy, so that a block is made only when its table is ready for it.
    blocks = {
        "metrics": chain.from_iterable(starmap(metrics_table, tiers)),
        "gaps": chain.from_iterable(starmap(gaps_table, tiers)),
        "score_bands": chain.from_iterable(map(score_bands_table, cubes)),
        "segment_gaps": chain.from_iterable(map(segment_gaps_table, cubes)),
        "early": chain.from_iterable(map(early_table, cubes)),
        "curves": chain.from_iterable(map(curves_table, cubes)),
        "coverage": map(coverage_table, cubes),
    }
    tables = tables_of(blocks)
    _give_back_after(tables)
    return Measured(found, tables)


@allow_nan()
def explain(assembled: Assembled, measured: Measured) -> Tables:
    cubes = assembled.parts
    of_inputs = [tables_of(input_tables(cube)) for cube in cubes]
    tables = stacked([*map(explanation_tables, cubes, measured.figures), *of_inputs])
    _give_back_after(tables)
    return tables


def alert(request: Request, history: History, assembled: Assembled, measured: Measured) -> Alerted:
    ledger = assembled.ledger
    findings = find_alerts(ledger, list(zip(assembled.parts, measured.figures, strict=True)))
    log = deepcopy(history.state.log)
    latest = ledger.calendar.latest_complete(request.as_of)
    log.update(findings.alerts, findings.judged, latest, request.now, findings.retired)
    return Alerted(log, tables_of({"detectable": findings.detectable}))


@allow_nan()
def tabulate(
    request: Request, history: History, assembled: Assembled, measured: Measured, explained: Tables, alerted: Alerted
) -> Results:
    """The state with this run added, and all of the model's tables, validated."""
    settings, ledger = request.settings, assembled.ledger
    run = RunRecord(
        run=len(history.state.runs) + 1,
        run_at=request.now,
        as_of=request.as_of,
        product_version=version("fairdrift"),
        settings=_shown(settings),
        rows_read=history.rows_read,
        last_final_period=ledger.last_final,
        events_complete_through=ledger.events_complete_through,
        periods_restated=_listed(period for period in history.restated if period != ledger.external),
        periods_retained=_listed(ledger.retained),
    )
    state = history.state.model_copy(
        update={
            "settings": settings.model_dump(mode="json"),
            "spellings": assembled.naming.spellings,
            "references": assembled.naming.references,
            "log": alerted.log,
            "runs": [*history.state.runs, run],
        }
    )
    frames = {
        **measured.tables,
        **explained,
        **alerted.tables,
        **log_tables(settings.name, state.log),
        "data_quality": from_records("data_quality", data_quality(ledger)),
        "version_costs": from_records("version_costs", version_costs(assembled.parts)),
        "changes": changes_table(assembled.parts, measured.figures, list(state.log.alerts.values())),
        "runs": from_records("runs", ({"model": settings.name, **run.model_dump()} for run in state.runs)),
    }
    tables = Tables({name: frames[name] if name in frames else table_of(name, []) for name in TABLES})
    validate_tables(tables)
    notices = [*history.notices, *_cover_notices(assembled), *_early_notices(assembled)]
    return Results(request, state, tables, results_digest(history.digests, ledger, run, tables["alerts"]), notices)


def publish(folder: Path, models: Sequence[Results]) -> list[Published]:
    """The state goes first: if the run dies after that, the next one publishes what this one would have."""
    for model in models:
        model.request.store.save(model.state)
    _give_back_after(*(model.tables for model in models))
    with output.locked(folder):
        summaries = output.publish(folder, {model.settings.name: model.tables for model in models})
        archive(folder, [(model.settings, model.state.runs[-1], model.digest) for model in models])
    return [Published(**vars(model), summary=summaries[model.settings.name]) for model in models]


def notify(requests: Sequence[Request], also: Sequence[Receiver] = ()) -> None:
    """Tell each receiver its news, and record each part once it has arrived. So the rest can be tried again.

    The models' locks must be free. Every model `also` has these receivers.
    """
    dispatch(requests, also)


def _give_back_after(*made: Tables) -> None:
    if sum(table.height for tables in made for table in tables.values()) > _WORTH_GIVING_BACK:
        give_back()


def _cover_notices(assembled: Assembled) -> Iterator[str]:
    """For whoever runs the monitor. The tables do not say which withheld slices are large."""
    if covering := dict.fromkeys(str(one) for cube in assembled.parts for one in cube.gate.only_covering()):
        yield (
            f"Some figures of {first_few(list(covering))} are withheld only because they would give away a rare "
            "subgroup or segment beside them. To see them, merge the rare one with another, leave it out with "
            "`source.where`, or lengthen `periods.length`."
        )


def _early_notices(assembled: Assembled) -> Iterator[str]:
    timelines = [read.timeline for cube in assembled.cubes if cube.timeline.baseline for read in cube.early.values()]
    if ages := sorted({str(timeline.ledger.age) for timeline in timelines if not timeline.baseline}, key=int):
        why = (
            "`[baseline_source]` has no times of events. Give both sources `columns.follow_up_days`, or use"
            if assembled.ledger.external
            else "its periods had left the source before that age was set. Put their rows back, or move"
        )
        yield f"Early reads at {joined(ages)} days have no baseline and open no alerts: {why} `periods.baseline`."


def _listed(periods: Iterable[date]) -> str | None:
    return ",".join(map(str, sorted(periods))) or None


def _shown(settings: Settings) -> str:
    """A path can name a person's folder or a bucket, and the tables travel further than the settings do."""
    shown = settings.model_dump(mode="json", exclude_defaults=True, exclude={"output", "export"})
    for section in ("source", "outcomes", "baseline_source"):
        if "path" in shown.get(section, {}):
            shown[section]["path"] = Path(shown[section]["path"]).name
    return json.dumps(shown)
