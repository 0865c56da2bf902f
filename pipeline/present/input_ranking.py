"""The inputs of one slice and span, ranked, as `explain` lists them. The figures are the `inputs` table's own."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from ..cube.cube import Cube
from ..cube.timeline import Span, Window
from ..inputs.breaks import Break
from ..inputs.verdicts import Sign
from ..tables.blocks import table_of
from ..tables.inputs import inputs_table
from .input_findings import FINDINGS
from .input_sentences import suspect_sentences
from .passage import NOTHING, Passage, counted, first_few, shown
from .sentences import periods_named

Row = dict[str, Any]
# So that it stays a glance, whatever the number of inputs.
_MOST_ROWS, _MOST_BREAKS = 6, 3
FIGURES = ["Finding", "Importance", "PSI", "Missing before", "Missing now"]


def published_inputs(cube: Cube, spans: list[Span]) -> pl.DataFrame:
    return table_of("inputs", list(inputs_table(cube, spans)))


def of_slice(rows: pl.DataFrame, cube: Cube, row: int) -> pl.DataFrame:
    return rows.filter(attribute=cube.slices[row].attribute, subgroup=cube.slices[row].subgroup)


def decimals(value: float | None, digits: int) -> str:
    return NOTHING if value is None else f"{value:.{digits}f}"


def percent(value: float | None) -> str:
    return shown("prevalence", value)


def figures_of(one: Row) -> list[str]:
    """Under `FIGURES`."""
    finding = FINDINGS.get(one["problem"] or one["drift"], NOTHING)
    missing = [percent(one["baseline_missing_share"]), percent(one["missing_share"])]
    return [finding, decimals(one["importance"], 2), decimals(one["psi"], 3), *missing]


def told(cube: Cube, one: Break, window: Window) -> str:
    if one.sign == Sign.absent:
        # The model may still have it, so it is no suspect.
        lacking = [cube.settings.about.called(cube.inputs.names[number]) for number in one.inputs]
        return f"The source lacks {first_few(lacking)}."
    return " ".join(f"{sentence}." for sentence in suspect_sentences(cube, one, window))


def as_seen_in(cube: Cube, one: Break, name: str) -> Break:
    """With that input first."""
    number = cube.inputs.names.index(name)
    return replace(one, faults=sorted(one.faults, key=lambda fault: fault.input != number))


class InputRanking:
    def __init__(self, cube: Cube, row: int, span: Span) -> None:
        self.cube, self.row, self.span = cube, row, span
        own = of_slice(published_inputs(cube, [span]), cube, row)
        self.ranked = own.drop_nulls("rank").sort("rank").to_dicts()
        self.withheld = own.filter(status="too_few")["input"].to_list()
        self.suspect = next((one["input"] for one in self.ranked if one["is_suspect"]), None)
        # The breaks that show in the span, in whatever slice.
        self.breaks = [one for one in cube.breaks if set(one.periods) & set(span.scores)]

    @property
    def names_a_suspect(self) -> bool:
        return self.suspect is not None or any(one.row == self.row and one.sign != Sign.absent for one in self.breaks)

    def passage(self) -> Passage:
        listed, called = self.ranked[:_MOST_ROWS], self.cube.settings.about.called
        lines = list(self._verdict())
        if harmless := [called(one["input"]) for one in self.ranked if one["drift"] == "harmless"]:
            lines.append(f"Harmless drift: {first_few(harmless)}.")
        if self.withheld:
            lines.append(f"The figures of {first_few([called(name) for name in self.withheld])} are withheld.")
        if len(self.ranked) > len(listed):
            lines.append(f"These are the first {len(listed)} of {len(self.ranked)}; the `inputs` table has all.")
        lines.append("`--input NAME` tells more of one.")
        return Passage("Inputs", lines, ["", *FIGURES], [[called(one["input"]), *figures_of(one)] for one in listed])

    def _told(self, one: Break) -> str:
        """As its alert tells it: in the slice where it shows most, and in the span's periods that show it."""
        window = tuple(position for position in one.periods if position in self.span.scores)
        when = "" if window == self.span.scores else f" That is in {periods_named(self.cube.timeline, window)}."
        return told(self.cube, one, window) + when

    def _verdict(self) -> Iterator[str]:
        cube, names = self.cube, self.cube.inputs.names
        own = [one for one in self.breaks if self.suspect and names.index(self.suspect) in one.inputs]
        if own and self.suspect:
            one = next((one for one in own if one.row == self.row), own[-1])
            yield self._told(as_seen_in(cube, one, self.suspect))
            if one.row != self.row:
                yield f"It is the suspect for {cube.slices[self.row]} too."
        elif not self.names_a_suspect and not any(one["problem"] for one in self.ranked):
            yield f"No input {'that can be shown ' * bool(self.withheld)}looks broken here."
        others = sorted((one for one in self.breaks if one not in own), key=lambda one: one.row != self.row)
        for one in others[:_MOST_BREAKS]:
            is_wider = one.row != self.row and cube.slices.is_total[one.row]
            yield f"For {cube.slices[one.row]}: " * bool(is_wider) + self._told(one)
        if more := others[_MOST_BREAKS:]:
            yield f"And {counted(len(more), 'more break')}: see `fairdrift alerts list --all`."
        for one in cube.breaks:
            if not one.resolved and one.first > self.span.scores[-1]:
                start = cube.timeline.starts[one.first]
                called = cube.settings.about.called(names[one.input])
                yield f"Later, {called} broke for {cube.slices[one.row]}: see `--period {start}`."
