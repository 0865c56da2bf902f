"""What a reader needs first, from one model's published tables: for the terminal, the flow and the report."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import polars as pl

from ...schemas.names import ALL
from ...schemas.periods import Calendar
from ...schemas.settings import Settings
from .changes import change_passages
from .column_names import ColumnNames
from .inputs import Inputs
from .passage import Passage, counted, first_few
from .version_facts import VersionFacts
from .version_summary import VersionSummary, summarise_version

# The rest are only counted, so that they do not push the open alerts off the screen.
_MOST_RESOLVED = 3


@dataclass
class Summary:
    model: str
    run: dict[str, Any]
    # Those of that run.
    settings: Settings
    names: ColumnNames
    calendar: Calendar
    inputs: Inputs
    flag_is: str | None
    alerts: list[dict[str, Any]]
    resolved: list[dict[str, Any]]
    versions: list[VersionSummary]
    changes: list[Passage]
    # Rows by `data_quality` rule.
    set_aside: dict[str, int]

    @property
    def status(self) -> str:
        if not self.inputs.outcomes:
            return f"As of {self.run['as_of']}."
        final = self.run["last_final_period"]
        outcomes = (
            f"Outcomes are final through {self.calendar.name(final)}" if final else "No period's outcomes are final yet"
        )
        return " ".join([f"As of {self.run['as_of']}. {outcomes}.", *feed_lines(self.run["events_complete_through"])])

    def alert_line(self, alert: dict[str, Any]) -> str:
        opened = self.calendar.name(alert["opened_period"])
        resolved = alert["resolved_period"]
        facts = [alert["severity"], alert["kind"], f"opened in {opened}"]
        if resolved:
            facts.append(f"resolved in {self.calendar.name(resolved)}")
        facts.append(f"id {alert['alert_id']}")
        if alert["version"] != ALL:
            facts.append(f"version {alert['version']}")
        if alert["suspect_input"]:
            facts.append(f"suspect {self.names.of(alert['suspect_input'])}")
        if alert["state"] == "acknowledged":
            facts.append("acknowledged")
        return f"[{', '.join(facts)}] {alert['message']}"

    def passages(self) -> Iterator[Passage]:
        title = f"{self.model}: {counted(len(self.alerts), 'open alert') if self.alerts else 'no open alerts'}"
        lead = [line for version in self.versions for line in version.lead]
        yield Passage(title, [self.status, *lead, *self.inputs.limits, *map(self.alert_line, self.alerts)])
        yield from (Passage(change.title, change.lines) for change in self.changes)
        if self.resolved:
            lines = [self.alert_line(alert) for alert in self.resolved[:_MOST_RESOLVED]]
            if more := self.resolved[_MOST_RESOLVED:]:
                lines.append(f"And {len(more)} more: see `fairdrift alerts list --all`.")
            yield Passage("Resolved", lines)
        for version in self.versions:
            yield version.rates
            yield from version.further
            yield Passage(lines=[*version.standing, *version.harmless, *version.unassessed])
        yield Passage(lines=set_aside_lines(self.set_aside))
        if restated := self.run["periods_restated"]:
            names = [self.calendar.name(date.fromisoformat(period)) for period in restated.split(",")]
            yield Passage(lines=[f"Restated: {first_few(names)}."])


def summarise(tables: Mapping[str, pl.DataFrame], model: str) -> Summary:
    run = tables["runs"].filter(model=model).sort("run").row(-1, named=True)
    published = json.loads(run["settings"])
    settings, inputs = Settings.model_validate(published), Inputs.of(published)
    calendar, flag_is, names = Calendar(settings.periods.length), settings.model.flag_is, ColumnNames(settings)
    latest_complete = calendar.latest_complete(run["as_of"])
    alerts = tables["alerts"].filter(model=model).to_dicts()
    versions = tables["coverage"].filter(model=model)["version"].unique(maintain_order=True)
    failures = tables["data_quality"].filter(pl.col("failures") > 0, model=model)
    by_rule = failures.group_by("rule").agg(pl.col("failures").sum()).sort("rule")
    return Summary(
        model=model,
        run=run,
        settings=settings,
        names=names,
        calendar=calendar,
        inputs=inputs,
        flag_is=flag_is,
        alerts=[alert for alert in alerts if alert["state"] != "resolved"],
        resolved=[alert for alert in alerts if alert["state"] == "resolved"],
        versions=[
            summarise_version(VersionFacts(tables, model, version, inputs, latest_complete, flag_is), settings)
            for version in versions
        ],
        changes=names.in_passages(change_passages(tables["changes"].filter(model=model), calendar, flag_is)),
        set_aside=dict(by_rule.rows()),
    )


def feed_lines(complete_through: date | None) -> list[str]:
    return [f"Events are taken as complete through {complete_through}."] if complete_through else []


def set_aside_lines(by_rule: Mapping[str, int]) -> list[str]:
    counts = ", ".join(f"{n:,} {rule}" for rule, n in by_rule.items() if rule != "invalid_rows")
    return [f"Rows left out or noted: {counts}."] if counts else []
