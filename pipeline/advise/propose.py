"""A first settings file, proposed from a look at the data."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import polars as pl

from ...schemas.errors import InputError
from ...schemas.periods import Calendar
from ...schemas.settings import Source
from ..read import values
from ..read.columns import Selection
from ..read.files import list_files
from ..read.scan import scan
from ..read.values import Field, Reading, WrongTypeError

_SAMPLE = 50_000
_MOST_LEVELS = 30
_HINTS = {
    "time": r"scor|predict|^date$|^time",
    "score": r"score|risk|prob|predict|^p(_|$)",
    "outcome": r"outcome|label|target|^y(_|$)|actual|died|death|default|event",
    "groups": r"sex|gender|race|ethnic|age|language|insur|payer|income|disab|religio|nation|region",
    "version": r"version",
    "id": r"(^|_|\s)id$|_nbr$|^mrn$",
}
_UNLIKELY = {
    "time": r"birth|dob|death|died|event|outcome|known|discharg",
    "score": r"true|^age",
    "outcome": r"predict|flag|decision|alert",
}
_RANGES = ((0, 1), (1, 10), (0, 10), (0, 100), (300, 850), (0, 1000))


@dataclass
class Proposal:
    source: Source
    chosen: dict[str, str]
    groups: list[str]
    score_range: tuple[float, float]
    baseline: tuple[date, date]
    flag_when: str
    # What was guessed and why, and what the user still has to say.
    notes: list[str] = field(default_factory=list)

    def toml(self, folder: Path, threshold: float, horizon_days: float, flag_when: str | None) -> str:
        def text(value: object) -> str:
            return json.dumps(value, ensure_ascii=False, default=str)

        path = Path(self.source.path).absolute()
        near = path.relative_to(folder.absolute()) if path.is_relative_to(folder.absolute()) else path
        extra = self.source.model_dump(exclude={"path"}, exclude_defaults=True)
        outcome = self.chosen.get("outcome")
        return "\n".join(
            [
                "# Proposed by `fairdrift init`. Check each line marked as a guess.",
                f"name = {text(re.sub(r'[*?]', '', path.name.split('.')[0]) or path.parent.name)}",
                "",
                "[source]",
                (
                    f"path = {text(self.source.path if '://' in self.source.path else near.as_posix())} "
                    " # relative to this file"
                ),
                *(f"{key} = {text(value)}" for key, value in extra.items()),
                "",
                "[columns]",
                f"time = {text(self.chosen['time'])}  # guess: when the case was scored",
                f"score = {text(self.chosen['score'])}  # guess",
                f"outcome = {text(outcome)}  # guess; null means not known"
                if outcome
                else '# outcome = "..."  # required, unless there is an [outcomes] source',
                f"groups = {text(self.groups)}  # guess: whose rates are compared",
                *([f"version = {text(self.chosen['version'])}  # guess"] if "version" in self.chosen else []),
                *(
                    [f"id = {text(self.chosen['id'])}  # guess: its values repeat, so set `repeats.keep`"]
                    if "id" in self.chosen
                    else []
                ),
                '# intersections = [["sex", "race"]]',
                '# case_mix = ["age", "site"]  # who the cases are, to explain a change',
                "",
                *(
                    []
                    if outcome
                    else ["# [outcomes]  # joined by `columns.id`", '# path = "..."', '# label = "..."', ""]
                ),
                "[model]",
                f"threshold = {threshold:.10g}",
                (
                    f"flag_when = {text(flag_when or self.flag_when)}  # {'' if flag_when else 'guess: '}how "
                    "a flagged score compares with the threshold"
                ),
                f"score_range = [{self.score_range[0]:.10g}, {self.score_range[1]:.10g}]  # guess",
                f"outcome_horizon_days = {horizon_days:g}  # how long until an outcome is final",
                "",
                "[periods]",
                'length = "month"',
                f"baseline = {text(self.baseline)}  # guess: choose months when the model was known to work",
                "",
            ]
        )


def _hinted(role: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if re.search(_HINTS[role], name, re.IGNORECASE)]


def _readings(sample: pl.DataFrame, source: Source) -> dict[str, dict[str, pl.Series]]:
    """By role, the columns that can be read in it, with their values."""
    readers = {
        "time": lambda column: values.read_time(column, source, None),
        "score": lambda column: Reading(values.read_number(column, source).values),
        "outcome": lambda column: values.read_yes_no(column, (), (), (), ""),
        "groups": values.read_label,
    }
    found: dict[str, dict[str, pl.Series]] = {role: {} for role in readers}
    for number, (name, dtype) in enumerate(sample.schema.items()):
        for role, read in readers.items():
            try:
                reading = read(Field(name, pl.nth(number), dtype))
            except WrongTypeError:
                continue
            column = sample.select(reading.values).to_series().drop_nulls()
            if role == "score":
                column = (
                    column.filter(column.is_finite())
                    if column.is_finite().sum() > 0.9 * column.len()
                    else column.clear()
                )
            guessed = reading.unreadable and sample.select(reading.unreadable(reading.values).any()).item()
            if column.len() and not guessed:
                found[role][name] = column
    return found


def propose(source: Source, given: dict[str, str | None], groups: Sequence[str] | None) -> Proposal:
    files = list_files(source)
    with scan(files[0], source) as rows:
        sample = rows.head(_SAMPLE).collect()
    readable, chosen, notes = _readings(sample, source), {}, []
    readable["score"] = {
        name: v
        for name, v in readable["score"].items()
        if name == given["score"] or (v.n_unique() > 2 and not _hinted("id", [name]))
    }
    for role in ("time", "score", "outcome"):
        names = [name for name in readable[role] if name not in chosen.values()]
        names = sorted(
            names, key=lambda name: (bool(re.search(_UNLIKELY[role], name, re.I)), not _hinted(role, [name]))
        )
        if given[role] and given[role] not in sample.columns:
            raise InputError(f"There is no column `{given[role]}`. There are: {', '.join(sample.columns)}.")
        if role == "outcome" and not (given[role] or names):
            notes.append(
                "No outcome column of 0/1 or yes/no was found: "
                "set `columns.outcome` with `[labels]`, or an `[outcomes]` source."
            )
        elif role != "outcome" and (given[role] or next(iter(names), None)) not in readable[role]:
            hint = ' Dates that are not ISO need `--date-format`, such as "%d/%m/%Y".' * (role == "time")
            raise InputError(
                f"No column could be read as the {role}. Name it with "
                f"`--{role}`.{hint} There are: {', '.join(sample.columns)}."
            )
        else:
            chosen[role] = given[role] or names[0]
            others = f" (it could also be {', '.join(names[1:4])})" if names[1:] else ""
            notes += [f"Guessed that the {role} is `{chosen[role]}`{others}."] * (not given[role])
    rest = {name: column for name, column in readable["groups"].items() if name not in chosen.values()}
    few = [name for name, column in rest.items() if 2 <= column.n_unique() <= _MOST_LEVELS]
    if versions := _hinted("version", few):
        chosen["version"] = versions[0]
        notes.append(f"Guessed that `{versions[0]}` is the model's version.")
    if ids := [name for name in _hinted("id", list(rest)) if name not in few]:
        finest = max(ids, key=lambda name: rest[name].n_unique())
        if rest[finest].n_unique() < rest[finest].len():
            chosen["id"] = finest
            notes.append(
                f'`{finest}` repeats. Say which score counts with `keep = "first"`, '
                '"last", "highest" or "all" under `[repeats]`.'
            )
    if groups is None:
        few = [name for name in few if name not in versions and name not in readable["time"]]
        groups = _hinted("groups", few) or [name for name in few if name not in readable["outcome"]][:4]
        notes.append(f"Guessed the groups: {', '.join(groups) or 'none'}.")
    score_range, baseline = (
        _score_range(readable["score"][chosen["score"]]),
        _baseline(source, chosen["time"]),
    )
    notes.append(
        f"Guessed a score range of {score_range[0]:g} to {score_range[1]:g}, "
        f"and a baseline of {baseline[0]} to {baseline[1]}."
    )
    backwards = "outcome" in chosen and _runs_backwards(sample, source, chosen)
    notes += ["Positives have the lower scores, so guessed that lower means riskier."] * backwards
    return Proposal(source, chosen, list(groups), score_range, baseline, "<" if backwards else ">", notes)


def _runs_backwards(sample: pl.DataFrame, source: Source, chosen: dict[str, str]) -> bool:
    selection = Selection(sample.lazy(), source, source.path)
    selection.take("score", chosen["score"], "--score", lambda column: values.read_number(column, source))
    selection.take("outcome", chosen["outcome"], "--outcome", lambda column: values.read_yes_no(column, (), (), (), ""))
    correlation = selection.frame().drop_nulls().select(pl.corr("score", "outcome", method="spearman")).collect().item()
    return bool(correlation and correlation < 0)


def _score_range(scores: pl.Series) -> tuple[float, float]:
    """The first usual range that holds all but a few stray scores."""
    low, high = (float(scores.quantile(q, "nearest") or 0) for q in (0.005, 0.995))
    usual = next(((a, b) for a, b in _RANGES if a <= low and high <= b), None)
    return usual or (math.floor(low - (high - low)), math.ceil(high + (high - low)))


def _baseline(source: Source, time: str) -> tuple[date, date]:
    """The first half of the months, up to six, from the first that has a usual volume."""
    months: dict[date, int] = {}
    for file in list_files(source):
        with scan(file, source, [time]) as rows:
            selection = Selection(rows, source, file.path)
            selection.take("time", time, "--time", lambda column: values.read_time(column, source, None))
            month = pl.col("time").cast(pl.Date).dt.month_start()
            for start, n in selection.frame().group_by(month).len().drop_nulls().collect().rows():
                months[start] = months.get(start, 0) + n
    usual = sorted(months.values())[len(months) // 2]
    full = sorted(start for start, n in months.items() if n >= usual / 4)
    return full[0], Calendar("month").last_day(full[max(1, min(6, len(full) // 2)) - 1])
