"""What became of each recorded change, from the `changes` table."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from ...schemas.metrics import METRICS, UNTOUCHED_RATIO, rate_of_harm
from ...schemas.names import ALL
from ...schemas.periods import Calendar
from ..cube.slices import Slice
from .passage import NOTHING, Passage, counted, first_few, shown, signed
from .sentences import moved

Row = dict[str, Any]

_MOVED = ("improved", "worsened", "moved")
_MOST_TOLD, _MOST_ROWS = 2, 12
_VERDICTS = {"improved": "an improvement", "worsened": "which is worse"}
_TO_BASELINE = {"back": "back at the baseline's", "away": "away from the baseline's"}
_WHY_NONE = {
    "no_data": "it has no period with data on one of its sides, between any other changes",
    "too_few": "its figures are withheld",
}
_HEADER = ["", "Figure", "Before", "After", "Change", "Interval", "Verdict", "Baseline"]


def change_passages(changes: pl.DataFrame, calendar: Calendar, flag_is: str | None) -> Iterator[Passage]:
    """For each change and version: its sentences, and the rows that they rest on."""
    for rows in changes.partition_by("date", "note", "version", maintain_order=True):
        yield _Told(rows.to_dicts(), calendar, flag_is).passage()


def _clarity(row: Row) -> float:
    """The change over the width of its interval."""
    return abs(row["difference"]) / (row["upper"] - row["lower"] or 1) if row["verdict"] in _MOVED else 0


def _interval(row: Row) -> str:
    return (
        NOTHING if row["lower"] is None else " to ".join(signed(row["metric"], row[end]) for end in ("lower", "upper"))
    )


class _Told:
    def __init__(self, rows: list[Row], calendar: Calendar, flag_is: str | None) -> None:
        self.rows, self.calendar, self.flag_is = rows, calendar, flag_is
        aimed_at = [row for row in rows if row["aimed_at"]]
        names_nobody = all(Slice.of(row) == Slice(ALL, ALL) for row in aimed_at)
        self.who = Slice.of(max(aimed_at + rows * names_nobody, key=_clarity))
        first = (rate_of_harm(flag_is), UNTOUCHED_RATIO, "observed_expected", "auc")
        self.own = [row for row in rows if Slice.of(row) == self.who]
        self.own.sort(key=lambda row: (*first, row["metric"]).index(row["metric"]))
        self.told = [row for row in self.own if row["verdict"] in _MOVED][:_MOST_TOLD]
        # A rate that goes back to where it was, such as FPR once scores are mended, is no new harm.
        self.worse = [row for row in rows if row["verdict"] == "worsened" and not _is_on_its_way_back(row)]
        self.worse.sort(key=_clarity, reverse=True)

    def passage(self) -> Passage:
        first = self.rows[0]
        title = f"Change of {first['date']}: {first['note']}"
        if first["version"] != ALL:
            against = f", against {first['before_version']}" * (first["before_version"] != first["version"])
            title += f" (version {first['version']}{against})"
        sentences = [*self._what_moved(), *self._what_worsened(), *self._what_is_awaited()]
        rows = [*self.own, *(row for row in self.worse if Slice.of(row) != self.who)][:_MOST_ROWS]
        return Passage(title, [" ".join(sentences)], _HEADER, [self._cells(row) for row in rows if row["verdict"]])

    def _label(self, row: Row) -> str:
        return METRICS[row["metric"]].label_for(self.flag_is)

    def _opening(self, row: Row) -> str:
        before, after = (self.calendar.stretch(row[f"{side}_from"], row[f"{side}_to"]) for side in ("before", "after"))
        return f"For {Slice.of(row)} in {after}, against {before},"

    def _moved(self, row: Row) -> str:
        remarks = [_VERDICTS.get(row["verdict"])]
        if place := _TO_BASELINE.get(row["to_baseline"]):
            remarks.append(f"{place} {shown(row['metric'], row['baseline'])}")
        remark = ", and ".join(filter(None, remarks))
        return moved(row["metric"], row["before"], row["after"], self.flag_is) + (remark and f" ({remark})")

    def _what_moved(self) -> Iterator[str]:
        by_periods: dict[str, list[str]] = {}
        for row in self.told:
            by_periods.setdefault(self._opening(row), []).append(self._moved(row))
        yield from (f"{opening} {' and '.join(figures)}." for opening, figures in by_periods.items())
        if self.told:
            return
        if compared := [row for row in self.own if row["lower"] is not None]:
            is_anywhere = not any(row["verdict"] in _MOVED for row in self.rows)
            yield f"No move in a figure has been shown {'for anyone' if is_anywhere else f'for {self.who}'}."
            row = compared[0]
            unit = " points" * METRICS[row["metric"]].percent
            yield f"{self._opening(row)} the change in {self._label(row)} could be {_interval(row)}{unit}."
        elif not any(row["verdict"] for row in self.own):
            why = _WHY_NONE.get(self.own[0]["status"], "its figures cannot be given")
            yield f"There is no verdict for {self.who}: {why}."

    def _what_worsened(self) -> Iterator[str]:
        untold = [row for row in self.worse if row not in self.told]
        if untold:
            clearest, *others = untold
            yield f"{self._opening(clearest)} {self._moved(clearest)}."
            if others:
                yield f"Also worse: {first_few([f'{self._label(row)} for {Slice.of(row)}' for row in others])}."

    def _what_is_awaited(self) -> Iterator[str]:
        """The next verdicts. Once the outcomes have given one, the rest are left to the table."""
        waiting = [row for row in self.own if row["verdict"] == "too_early"]
        if not waiting or any(METRICS[row["metric"]].outcomes for row in self.told):
            return
        soonest = min(row["periods_needed"] for row in waiting)
        of_outcomes = min((row["periods_needed"] for row in waiting if METRICS[row["metric"]].outcomes), default=0)
        later = f", and one on outcomes about {of_outcomes}" * (of_outcomes > soonest)
        yield f"For {self.who}, the next verdict needs about {self._more(soonest)}{later}."

    def _more(self, periods: int) -> str:
        return counted(periods, f"more {self.calendar.length}")

    def _cells(self, row: Row) -> list[str]:
        metric, verdict = row["metric"], row["verdict"].replace("_", " ")
        if row["periods_needed"]:
            verdict += f": {self._more(row['periods_needed'])}"
        place = f", {row['to_baseline']}" * (row["to_baseline"] in _TO_BASELINE)
        figures = [shown(metric, row["before"]), shown(metric, row["after"]), signed(metric, row["difference"])]
        return [
            str(Slice.of(row)),
            self._label(row),
            *figures,
            _interval(row),
            verdict,
            shown(metric, row["baseline"]) + place,
        ]


def _is_on_its_way_back(row: Row) -> bool:
    if row["baseline"] is None or row["to_baseline"] == "away" or not METRICS[row["metric"]].numerator:
        return False
    return abs(row["after"] - row["baseline"]) < abs(row["before"] - row["baseline"])
