"""Finding the configured columns in one file and giving them standard names and types."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import product

import polars as pl

from ...schemas.errors import InputError, refuse
from ...schemas.names import suggestion
from ...schemas.periods import BASELINE_PERIOD
from ...schemas.settings import BaselineSource, Outcomes, Settings, Source
from . import values
from .values import Field, Reading, WrongTypeError

# A boolean column whose name starts with this marks rows that stop the run; the rest is the message.
FAULT = "fault: "
Bands = Mapping[str, Sequence[float]]


class Selection:
    """The columns taken from one file. All the problems with them are told together."""

    def __init__(self, rows: pl.LazyFrame, source: Source, origin: str) -> None:
        self.rows, self.source, self.origin = rows, source, origin
        self.schema = rows.collect_schema()
        self.staged: dict[str, pl.Expr] = {}
        self.chosen: dict[str, pl.Expr] = {}
        self.problems: list[str] = []

    def find(self, name: str, setting: str) -> Field | None:
        names = self.schema.names()
        alike = [name] if name in names else [n for n in names if n.strip().casefold() == name.strip().casefold()]
        if len(alike) == 1:
            # By position, since polars reads some names as patterns.
            return Field(name, pl.nth(names.index(alike[0])), self.schema[alike[0]])
        hint = suggestion(name, names) or f" It has: {', '.join(names[:40])}."
        self.problems.append(f"there is no column `{name}` (`{setting}`).{hint}")
        return None

    def take(self, alias: str, name: str, setting: str, read: Callable[[Field], Reading]) -> None:
        if (field := self.find(name, setting)) is None:
            return
        try:
            reading = read(field)
        except WrongTypeError as wanted:
            self.problems.append(f"column `{name}` (`{setting}`) is {field.dtype}, but must hold {wanted}.")
            return
        self.chosen[alias] = reading.values
        if reading.unreadable is not None:
            # Read in a step of its own, or it would be parsed again to find the faults.
            step = f"\x1f{alias}"
            self.staged[step], self.chosen[alias] = reading.values, pl.col(step)
            fault = f"{FAULT}{self.origin}: column `{name}` has {reading.remedy}."
            self.chosen[fault] = reading.unreadable(pl.col(step))

    def condition(self, sql: str, setting: str) -> pl.Expr:
        """A user's SQL condition."""
        try:
            names = list(dict.fromkeys(pl.sql_expr(sql).meta.root_names()))
        except pl.exceptions.PolarsError as error:
            self.problems.append(f"`{setting}` is not a SQL condition: {str(error).splitlines()[0]}")
            return pl.lit(True)

        fields = [field for name in names if (field := self.find(name, setting))]
        if len(fields) < len(names):
            self.problems[-1] += " In SQL, text goes in 'single quotes'." * ('"' in sql)
            return pl.lit(True)
        if not fields:
            self.problems.append(f"`{setting}` names no column.")
            return pl.lit(True)

        apply = partial(_meets, sql, f"{self.origin}: `{setting}` fails on some row, or on its columns' types.")
        for choice in product(*map(self._readings, fields)):
            named = pl.struct([reading.alias(name) for name, reading in zip(names, choice, strict=True)])
            with suppress(InputError):
                if apply(pl.DataFrame(schema=self.schema).clear(1).select(named).to_series()).dtype == pl.Boolean:
                    return named.map_batches(apply, pl.Boolean, is_elementwise=True)
        self.problems.append(f"`{setting}` does not give true or false on the types of its columns.")
        return pl.lit(True)

    def _readings(self, field: Field) -> list[pl.Expr]:
        """A text column is read as what nearly all of its first values are, and only failing that as text."""
        if not field.is_text:
            return [field.values]
        typed = [
            values.read_number(field, self.source).values.fill_nan(None),
            values.read_time(field, self.source, None).values,
            values.read_yes_no(field, (), (), (), "").values.cast(pl.Boolean),
        ]
        first = self.rows.filter(field.text.is_not_null()).head(1000)
        shares = (
            first.select(reading.is_not_null().mean().alias(str(k)) for k, reading in enumerate(typed)).collect().row(0)
        )
        fitting = [reading for reading, share in zip(typed, shares, strict=True) if share is None or share > 0.9]
        return [*fitting, field.raw]

    def frame(self) -> pl.LazyFrame:
        keep = self.condition(self.source.where, "where") if self.source.where else None
        refuse(self.problems, self.origin)
        return (self.rows if keep is None else self.rows.filter(keep)).with_columns(**self.staged).select(**self.chosen)


def _meets(sql: str, complaint: str, rows: pl.Series) -> pl.Series:
    """A condition on a struct of the columns that it names. polars' own complaint would quote the rows."""
    try:
        result = pl.SQLContext(rows=rows.struct.unnest()).execute(f"select ({sql}) from rows", eager=True)
    except pl.exceptions.PolarsError:
        raise InputError(complaint) from None
    return result.to_series().fill_null(False)


def check_faults(batch: pl.DataFrame) -> pl.DataFrame:
    """Stop on values that cannot be read without a guess; else drop their markers."""
    faults = [name for name in batch.columns if name.startswith(FAULT)]
    counts = {name.removeprefix(FAULT): batch.drop_in_place(name).sum() for name in faults}
    if problems := [f"{message} (At least {n:,} rows.)" for message, n in counts.items() if n]:
        raise InputError("\n".join(problems))
    return batch


def label_column(settings: Settings, name: str) -> str:
    """The standard name of a group or case-mix column, which no user's name can clash with."""
    return f"label {settings.columns.labelled.index(name)}"


def expected_names(settings: Settings, source: Source) -> list[str]:
    if isinstance(source, Outcomes):
        names = [source.id or settings.columns.id, source.label, source.event_time]
    else:
        names = [settings.columns.time, settings.columns.score, *settings.columns.labelled]
    return [name for name in names if name]


def _outcome(settings: Settings) -> Callable[[Field], Reading]:
    labels, keys = settings.labels, "`labels.positive`, `labels.negative` and `labels.unknown`"
    return partial(values.read_yes_no, yes=labels.positive, no=labels.negative, unknown=labels.unknown, keys=keys)


def clock_of(rows: pl.LazyFrame, settings: Settings) -> str | None:
    """The zone that was set, or else that of these rows' times."""
    field = Selection(rows, Source(path="-"), "").find(settings.columns.time, "")
    return settings.periods.timezone or getattr(field and field.dtype, "time_zone", None)


def scored_rows(rows: pl.LazyFrame, source: Source, origin: str, settings: Settings, bands: Bands) -> pl.LazyFrame:
    """Columns `time`, `score`, the labels and, where set, `outcome`, `version`, `decision`, `id`, `eligible`."""
    columns, labels, selection = settings.columns, settings.labels, Selection(rows, source, origin)
    scorings = [settings.scoring(version) for version in (None, *settings.versions)]
    exact = [value for s in scorings for value in (*s.thresholds, s.low, s.high, *settings.model.no_score)]
    largest = max(max(abs(s.low), abs(s.high)) for s in scorings)
    score = partial(values.read_number, source=source, exact=sorted(set(exact)), largest=largest)
    selection.take("score", columns.score, "columns.score", score)
    outcome = columns.outcome
    if isinstance(source, BaselineSource):
        selection.chosen["time"], outcome = pl.lit(BASELINE_PERIOD), source.outcome or outcome
    else:
        joined = bool(settings.outcomes and settings.outcomes.event_time)
        time = partial(values.read_time, source=source, zone=clock_of(rows, settings), joined=joined)
        selection.take("time", columns.time, "columns.time", time)
        if columns.id:
            selection.take("id", columns.id, "columns.id", values.read_id)
        if settings.outcomes and settings.outcomes.eligible:
            selection.chosen["eligible"] = selection.condition(settings.outcomes.eligible, "outcomes.eligible")
    if outcome:
        selection.take("outcome", outcome, "columns.outcome", _outcome(settings))
    if columns.version:
        selection.take("version", columns.version, "columns.version", values.read_name)
    if columns.decision:
        keys = "`labels.flagged` and `labels.unflagged`"
        decision = partial(values.read_yes_no, yes=labels.flagged, no=labels.unflagged, unknown=(), keys=keys)
        selection.take("decision", columns.decision, "columns.decision", decision)
    for name in columns.labelled:
        edges = bands.get(name)
        read = partial(values.read_band, source=source, edges=edges) if edges else values.read_label
        setting = "columns.groups" if name in columns.grouping else "columns.case_mix"
        selection.take(label_column(settings, name), name, setting, read)
    return selection.frame()


def outcome_rows(
    rows: pl.LazyFrame, source: Outcomes, origin: str, settings: Settings, zone: str | None
) -> pl.LazyFrame:
    """Columns `id` and, where set, `outcome` or `event`."""
    selection = Selection(rows, source, origin)
    selection.take("id", source.id or settings.columns.id or "", "outcomes.id", values.read_id)
    if source.label:
        selection.take("outcome", source.label, "outcomes.label", _outcome(settings))
    if source.event_time:
        time = partial(values.read_time, source=source, zone=zone, joined=True)
        selection.take("event", source.event_time, "outcomes.event_time", time)
    return selection.frame()
