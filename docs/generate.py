"""Rewrite the reference part of `settings.md` and `tables.md` from the code: `python docs/generate.py`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin

from fairdrift.pipeline.publish.blank import define
from fairdrift.pipeline.system.database import connect
from fairdrift.schemas.config import meanings
from fairdrift.schemas.metrics import METRICS
from fairdrift.schemas.section import section_of
from fairdrift.schemas.settings import Settings, ThresholdChange
from fairdrift.schemas.sources import Source
from fairdrift.schemas.tables import KEY, METRIC, STATUS, TABLES, Column
from fairdrift.sql import views
from pydantic import BaseModel

MARK = "<!-- What follows is written by docs/generate.py. -->\n"
_REQUIREMENTS = {
    "score": "a score",
    "probability": "a probability",
    "miss_cost": "`miss_cost`",
    "threshold": "a threshold",
    "flag_is": "`flag_is`",
    "event_times": "times of events",
    "repeats": "repeated scores",
    "cut_off": "a decision and a threshold",
}
_VIEW_COLUMNS = """\
Each column has a comment. Most mean what the table column or the metric of that name does. Of the others,
`baseline_value` and `baseline_difference` are the baseline's, and `gap` is the `difference` in `gaps`.
`score_status` is the status of the figures that need no outcomes, and `outcome_status` that of the rest.
`source_rows` and `invalid_rows` count all of a period's rows, and those that broke a rule.
`critical_alerts` counts unresolved ones only."""


def _table(*header: str) -> str:
    return f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}"


def _choices(annotation: object) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in _choices(inner)]


def _setting(section: type[BaseModel], name: str) -> str:
    field = section.model_fields[name]
    default = "" if field.default in (None, [], {}) or field.is_required() else f"`{json.dumps(field.default)}`"
    choices = ", ".join(f"`{choice}`" for choice in _choices(field.annotation))
    meaning = meanings(section).get(name, "") + (choices and f" One of {choices}.")
    return f"| `{name}` | {'required' if field.is_required() else default} | {meaning} |"


def settings() -> Iterator[str]:
    sections: dict[str, type[BaseModel]] = {}
    yield "## Top level\n" + _table("Key", "Default", "Meaning")
    for name, field in Settings.model_fields.items():
        if section := section_of(field.annotation):
            sections[{list: f"[[{name}]]", dict: f'[{name}."NAME"]'}.get(get_origin(field.annotation), f"[{name}]")] = (
                section
            )
        else:
            yield _setting(Settings, name)
    for title, section in (sections | {"[[model.threshold_changes]]": ThresholdChange}).items():
        inherited = Source.model_fields if section is not Source and issubclass(section, Source) else {}
        note = "\nIt also takes every key of `[source]`.\n" if inherited else ""
        yield f"\n## `{title}`\n{note}" + _table("Key", "Default", "Meaning")
        yield from (_setting(section, name) for name in section.model_fields if name not in inherited)


def _column(column: Column) -> str:
    listed = column.values if column.values not in (METRIC.values, STATUS.values) else ()
    values = f": {', '.join(f'`{value}`' for value in listed)}" if listed else ""
    return f"| `{column.name}` | {column.type} | {column.meaning}{values} |"


def tables() -> Iterator[str]:
    yield "## Metrics\n" + _table("`metric`", "Meaning", "Needs")
    for name, metric in METRICS.items():
        needs = (
            ["outcomes"] * metric.outcomes + [_REQUIREMENTS[metric.requires]]
            if metric.requires
            else ["outcomes"] * metric.outcomes
        )
        needs += ["`columns.treated`"] * metric.of_care
        yield f"| `{name}` | {metric.meaning} | {', '.join(needs)} |"
    yield f"\n## Views\n\n{_VIEW_COLUMNS}\n" + _table("View", "Grain", "Columns")
    with connect() as connection:
        define(connection)
        for name, view in views().items():
            columns = ", ".join(f"`{column}`" for column in connection.view(name).columns)
            yield f"| `{name}` | {view.grain} | {columns} |"
    yield "\n## The key\n" + _table("Column", "Type", "Meaning")
    yield from map(_column, KEY)
    for name, table in TABLES.items():
        keyed = table.columns[: len(KEY)] == KEY
        yield f"\n## `{name}`\n\n{table.meaning}{' It starts with the key.' * keyed}\n" + _table(
            "Column", "Type", "Meaning"
        )
        yield from map(_column, table.columns[len(KEY) * keyed :])


def pages() -> dict[Path, str]:
    found = {}
    for write in (settings, tables):
        path = Path(__file__).with_name(f"{write.__name__}.md")
        found[path] = path.read_text(encoding="utf-8").split(MARK)[0] + MARK + "\n" + "\n".join(write()) + "\n"
    return found


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
