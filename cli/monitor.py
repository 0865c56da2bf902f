"""`check`, `run` and `serve`."""

import os
from collections import Counter
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ..pipeline.present.passage import Passage, counted
from ..schemas.errors import FairdriftError, InputError, PortInUseError
from ..schemas.names import reaches
from ..schemas.periods import day_of
from .text import progress, say, show

if TYPE_CHECKING:
    from ..pipeline.result import Result
    from ..schemas.settings import Settings

FAILED_ON_ALERT = 3


def run(
    *configs: Path,
    direct: bool = False,
    as_of: str | None = None,
    full: bool = False,
    fail_on: Literal["info", "warning", "critical"] | None = None,
    details: bool = False,
) -> int:
    """Count what is new, publish the tables and the report, and send the alerts.

    Parameters
    ----------
    configs
        One settings file for each model.
    direct
        Run the same steps without Prefect.
    as_of
        Leave out rows dated on or after this day. By default, today.
    full
        Read every file again, changed or not. It overrides nothing.
    fail_on
        Exit with status 3 if an open alert is at least this severe.
    details
        With several models, print each one's whole summary before the table.
    """
    if not configs:
        raise InputError("Name a settings file: `fairdrift run monitor.toml`. `fairdrift init DATA` writes one.")
    day = day_of(as_of, "--as-of") if as_of else None
    from ..pipeline.publish.blank import define_meanwhile

    # The imports that follow leave a core idle.
    define_meanwhile()
    with progress() as tell:
        result = _direct(configs, day, full, tell) if direct else _through_prefect(configs, day, full, tell)
    show_result(result, details)
    severities = [
        a.severity for model in result.published for a in model.state.log.alerts.values() if a.state == "open"
    ]
    return FAILED_ON_ALERT if fail_on and any(reaches(severity, fail_on) for severity in severities) else 0


def show_result(result: "Result", details: bool = False) -> None:
    """Then raise whatever failed."""
    from ..pipeline.present.fleet import fleet_table, shared_notices
    from ..pipeline.publish.output import DATABASE, REPORT

    if details or not result.is_fleet:
        for model in result.published:
            show(model.summary.passages())
            say(*model.notices)
    if result.is_fleet:
        show([fleet_table([model.summary for model in result.published], result.unpublished)])
    if result.is_fleet and not details:
        say(*shared_notices([(model.settings.name, model.notices) for model in result.published]))
        say("`fairdrift alerts list` takes the same files, and `--details` prints each model's summary.")
    for folder in dict.fromkeys(Path(model.settings.output.path) for model in result.published):
        say(f"Report: {folder / REPORT}", f"Tables: {folder / DATABASE}")
    result.raise_failures()


def _direct(configs: tuple[Path, ...], as_of: date | None, full: bool, tell: Callable[[str], None]) -> "Result":
    from ..pipeline.run import run

    return run(configs, as_of, full, tell)


def _through_prefect(
    configs: tuple[Path, ...], as_of: date | None, full: bool, tell: Callable[[str], None]
) -> "Result":
    # Failures are told once, in plain words. Prefect's server still gets the full log.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    tell("Starting Prefect")
    from ..pipeline.result import tell_prefect_failed

    watching = None
    try:
        # Prefect reads its settings when it is imported, so that can fail too.
        from ..flows import monitor
        from ..flows.observer import observe

        watching = observe(tell)
        return monitor([str(config.absolute()) for config in configs], as_of, full)
    except Exception as error:
        result = watching.result if watching else None
        if result and result.failures:
            return result
        step = "finish" if result else "start"
        tell_prefect_failed(configs, f"Prefect could not {step} the run", error)
        failure = FairdriftError(f"Prefect could not {step} the run: {error}\nUse `--direct` to run without it.")
        if result is None:
            raise failure from None
        result.failures.append(failure)
        return result


def check(config: Path, /, *more: Path, as_of: str | None = None) -> None:
    """Validate the settings and every row of the data. Nothing is written.

    Parameters
    ----------
    config
        The settings file.
    more
        Further models' settings files.
    as_of
        Leave out rows dated on or after this day. By default, today.
    """
    from ..pipeline.result import Result, load_models

    day = day_of(as_of, "--as-of") if as_of else None
    result, passed = Result(), 0
    for settings in load_models([config, *more], result):
        with result.noting(settings):
            show([_checked(settings, day)])
            passed += 1
    if result.is_fleet:
        say(f"{passed} of {counted(len(result.asked), 'model')} can be run.")
    result.raise_failures()


def _checked(settings: "Settings", as_of: date | None) -> Passage:
    from ..pipeline.alert.lost_rows import lost_rows
    from ..pipeline.present.inputs import Inputs
    from ..pipeline.present.summary import set_aside_lines
    from ..pipeline.run import check

    with progress() as tell:
        history, assembled = check(settings, as_of, tell)
    ledger, settings = assembled.ledger, assembled.ledger.settings
    name, final = ledger.calendar.name, ledger.last_final
    lines = [
        (
            f"{counted(ledger.total, 'row')} in {counted(len(ledger.periods), 'period')}, "
            f"{ledger.calendar.stretch(ledger.periods[0], ledger.periods[-1])}."
        ),
        *Inputs(settings.has_outcomes, bool(settings.columns.score)).limits,
    ]
    if settings.has_outcomes:
        lines.append(f"Outcomes are final through {name(final)}." if final else "No period's outcomes are final yet.")
    slices = assembled.cubes[-1].slices
    for family in slices.families:
        reference = slices[slices.reference[family.rows[0]]].subgroup
        lines.append(f"{family.attribute}: {counted(family.rows.size, 'subgroup')}, with the reference {reference}.")
    if segments := assembled.cubes[-1].segments:
        lines.append(f"{settings.columns.segment}: {counted(len(segments), 'segment')}, each with its own references.")
    lines += history.skipped
    lines += set_aside_lines(sum(map(Counter, ledger.failures.values()), Counter()))
    for what, periods in (
        ("Invalid", filter(ledger.is_invalid, ledger.periods)),
        ("Retained from earlier runs, and counted above", sorted(ledger.retained)),
        ("A run would restate", history.restated),
    ):
        if names := ", ".join(map(name, periods)):
            lines.append(f"{what}: {names}.")
    lines += [alert.message for alert in lost_rows(ledger)]
    variables = [item.url_env for item in (*settings.notify, *(e for e in settings.export if e.format == "postgres"))]
    lines += [
        f"The variable {variable} is not set here; a run needs it."
        for variable in variables
        if not os.environ.get(variable)
    ]
    return Passage(f"{settings.name}: the settings and data can be run", lines)


def serve(
    *configs: Path, cron: str | None = None, timezone: str | None = None, port: int = 4200, together: bool = False
) -> None:
    """Run on a schedule, as Prefect deployments, until interrupted.

    Parameters
    ----------
    configs
        One settings file for each model.
    cron
        When to run. By default, `schedule.cron`.
    timezone
        The zone of the schedule. By default, `schedule.timezone`.
    port
        The port of the local Prefect server that is started if none is configured.
    together
        Run the models that share a schedule as one deployment, which sends each receiver one digest.
    """
    if not configs:
        raise InputError("Name a settings file: `fairdrift serve monitor.toml`.")
    from ..pipeline.result import tell_prefect_failed

    try:
        from ..flows.schedule import serve

        serve(list(configs), cron, timezone, port, together, say)
    except Exception as error:
        if not isinstance(error, InputError) or isinstance(error, PortInUseError):
            tell_prefect_failed(configs, "scheduled runs have stopped", error)
        if isinstance(error, FairdriftError):
            raise
        raise FairdriftError(f"Prefect could not serve the schedule: {error}") from None
