"""One slice's change in one span, told in sentences and small tables."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from ...schemas.errors import InputError
from ...schemas.metrics import ESTIMATED, METRICS, RATES
from ...schemas.names import ALL, Status, suggestion
from ..advise.whatif import attribute_rows
from ..cube.comparison import Comparison, Split
from ..cube.cube import EVERYONE, Cube
from ..cube.timeline import Span
from ..read.values import fold
from ..stats import rates
from ..stats.causes import VERDICTS
from ..stats.intervals import difference
from ..tables.drift import baseline_status
from ..tables.rows import TableRows
from .passage import Passage, shown, signed
from .sentences import account_for, capital, gap_moved, moved

EXPLAINED = (*RATES, "auc", "expected_cost")
_REFUSALS = {
    Status.invalid: "The period has too many invalid rows.",
    Status.no_data: "There is no data.",
    Status.too_few: "There are too few cases to show, here or in the baseline. Try `--span last_12`.",
    Status.no_baseline: "The baseline has no cases to compare with.",
}


def find_slice(cube: Cube, attribute: str | None, subgroup: str | None) -> int:
    if (attribute is None) != (subgroup is None):
        raise InputError("Give `--attribute` and `--subgroup` together.")
    names = {fold(cube.slices[row].subgroup): int(row) for row in attribute_rows(cube, attribute or ALL)}
    if (wanted := fold(subgroup or ALL)) not in names:
        known = [cube.slices[row].subgroup for row in names.values()]
        raise InputError(
            f"`{attribute}` has no subgroup `{subgroup}`.{suggestion(wanted, known)} It has: {', '.join(known[:20])}."
        )
    return names[wanted]


def find_span(cube: Cube, day: date | None, name: str) -> Span:
    """By default, up to the latest period with final outcomes, or else the latest with scores."""
    line = cube.timeline
    after = line.window(line.after & line.final) or line.window(line.after)
    if not after:
        raise InputError("There is no period after the baseline yet, so there is no change to explain.")
    period = line.calendar.floor(day) if day else line.starts[after[-1]]
    if period not in line.starts or not line.after[line.starts.index(period)]:
        stretch = line.calendar.stretch(line.starts[after[0]], line.starts[-1])
        raise InputError(
            f"{capital(line.calendar.name(period))} is not among the periods after the baseline: {stretch}."
        )
    return line.span(name, line.starts.index(period), line.after)


class _Side:
    """One slice's figures before and now, and the splits of their changes."""

    def __init__(self, cube: Cube, row: int, span: Span, layout: TableRows) -> None:
        self.comparison = comparison = Comparison(cube, [span.outcomes], np.array([row]))
        self.status = {
            o: Status(min(layout.status(o)[row, 0], baseline_status(cube, o)[row, 0])) for o in (False, True)
        }
        if not comparison.now.cases.any():
            self.status = dict.fromkeys((False, True), Status.no_data)
        self.final = self.status[True] == Status.ok
        sides = comparison.base.confusion, comparison.now.confusion
        self.rates = {name: [rates.rate(name, side)[0, 0] for side in sides] for name in RATES}
        values = {name: [float(figure.value) for figure in pair] for name, pair in self.rates.items()}
        values["auc"] = [float(side[0, 0]) for side in comparison.auc()]
        if cost := cube.settings.miss_cost:
            values["expected_cost"] = [float(rates.cost_per_case(cost, side)[0, 0]) for side in sides]
        allowed = {
            name: layout.metric_status(METRICS[name])[row, 0] >= Status.partial
            and (self.final or not METRICS[name].outcomes)
            for name in values
        }
        self.values = {name: pair for name, pair in values.items() if allowed[name] and np.isfinite(pair).all()}
        by_outcome = self.final and not layout.observed_only[0]
        splits = comparison.splits(np.array([[values["auc"][1] - values["auc"][0]]]))
        self.splits = [
            s for s in splits if s.metric in self.values and (s.strata.counted[0] if s.strata else by_outcome)
        ]

    def change(self, name: str) -> float:
        return self.values[name][1] - self.values[name][0]

    def parts(self, name: str, lens: str) -> dict[str, float]:
        return {
            k: float(v.value[0, 0])
            for s in self.splits
            if (s.metric, s.lens) == (name, lens)
            for k, v in s.parts.items()
        }

    def clearest(self) -> list[str]:
        """The rates whose interval of change leaves out 0, the clearest first."""
        changes = {name: difference(*pair[::-1]) for name, pair in self.rates.items() if name in self.values}
        ratios = {
            name: float(2 * abs(change.value) / (change.upper - change.lower)) for name, change in changes.items()
        }
        return sorted(
            (name for name in ("prevalence", "selection_rate", "tpr", "fpr", "ppv") if ratios.get(name, 0) > 1),
            key=lambda name: -ratios[name],
        )


def explain(cube: Cube, row: int, span: Span, metric: str | None) -> Iterator[Passage]:
    if metric not in (None, *EXPLAINED):
        raise InputError(f"`--metric` must be one of {', '.join(EXPLAINED)}.{suggestion(metric or '', EXPLAINED)}")
    calendar, layout = cube.timeline.calendar, TableRows(cube, [span])
    title = (
        f"{cube.settings.name}: {cube.slices[row]} in "
        f"{calendar.stretch(span.first_period, span.period)}, against the baseline"
    )
    own = _Side(cube, row, span, layout)
    if own.status[False] < Status.partial:
        yield Passage(title, [_REFUSALS[own.status[False]]])
        return
    told = [name for name in ([metric] if metric else own.clearest()[:3]) if name in own.values]
    lines = [" ".join(f"{capital(moved(name, *own.values[name]))}." for name in told)] if told else []
    if metric and not told:
        lines.append(f"{capital(METRICS[metric].label)} cannot be given here.")
    pending = own.status[True] == Status.pending
    account = (
        account_for(cube, row, span.outcomes, own.final).sentence
        if own.final or pending
        else _REFUSALS[own.status[True]]
    )
    yield Passage(title, [*lines, *["Outcomes are not final yet."] * pending, account])
    if own.values:
        yield _splits(own, metric) if metric in own.values and metric else _overview(own)
    if pending and baseline_status(cube, True)[row, 0] == Status.ok and cube.unseen is None:
        yield _estimates(own.comparison)
    if cube.slices.has_reference[row]:
        yield from _gap(
            cube,
            row,
            own,
            _Side(cube, int(cube.slices.reference[row]), span, layout),
            metric or ("tpr" if own.final else "selection_rate"),
        )
    if row == EVERYONE and own.final:
        yield from _subgroups(cube, span, layout)


def _overview(own: _Side) -> Passage:
    factors = (
        {"class": ("prevalence", "positives", "negatives"), "risk": ("risk_profile", "calibration")}
        if own.parts("prevalence", "class")
        else {}
    )
    rows = [
        [
            capital(METRICS[name].label),
            *(shown(name, value) for value in pair),
            signed(name, own.change(name)),
        ]
        + [signed(name, own.parts(name, lens).get(factor)) for lens, names in factors.items() for factor in names]
        for name, pair in own.values.items()
    ]
    header = [
        "",
        "Baseline",
        "Now",
        "Change",
        *(capital(factor.replace("_", " ")) for names in factors.values() for factor in names),
    ]
    note = (
        "Rates change in points, split two ways: prevalence, positives and negatives; or risk profile and calibration."
    )
    return Passage("", [note] * bool(factors), header, rows)


def _splits(own: _Side, metric: str) -> Passage:
    def rows(split: Split) -> list[list[str]]:
        lens = f"strata of {split.strata.column}" if split.strata else split.lens
        return [
            [
                lens,
                factor,
                signed(metric, part.value[0, 0]),
                f"{signed(metric, part.lower[0, 0])} to {signed(metric, part.upper[0, 0])}",
            ]
            for factor, part in split.parts.items()
            if factor != "unknown_outcomes" or part.value[0, 0]
        ]

    unit = " points" if METRICS[metric].percent else ""
    note = f"Each lens splits the same change of {signed(metric, own.change(metric))}{unit}."
    return Passage(
        "",
        [note],
        ["Lens", "Factor", "Part", "95% interval"],
        [row for s in own.splits if s.metric == metric for row in rows(s)],
    )


def _estimates(comparison: Comparison) -> Passage:
    estimates = comparison.estimates.same_calibration(), comparison.estimates.same_classes()
    rows = [
        [capital(METRICS[name].label), *(shown(name, each[name].value[0, 0]) for each in estimates)]
        for name in ESTIMATED
    ]
    note = "Each column is wrong where the other's assumption holds."
    return Passage(
        "Estimates without outcomes",
        [note],
        ["", "If calibration holds", "If each class's scores hold"],
        rows,
    )


def _gap(cube: Cube, row: int, own: _Side, other: _Side, metric: str) -> Iterator[Passage]:
    """A gap's change is the subgroup's change less its reference's, part by part."""
    if metric not in own.values or metric not in other.values:
        return
    reference = cube.slices[cube.slices.reference[row]]
    before, after = np.subtract(own.values[metric], other.values[metric])
    parts = [
        side.parts(metric, "class") | side.parts(metric, "risk") | {"whole change": side.change(metric)}
        for side in (own, other)
    ]
    rows = [
        [
            capital(factor.replace("_", " ")),
            *(signed(metric, value) for value in (part, parts[1][factor], part - parts[1][factor])),
        ]
        for factor, part in parts[0].items()
        if factor in parts[1] and (part or parts[1][factor] or factor == "whole change")
    ]
    yield Passage(
        "",
        [f"{capital(gap_moved(metric, before, after, str(reference)))}."],
        ["", str(cube.slices[row]), str(reference), "Gap"],
        rows,
    )


def _subgroups(cube: Cube, span: Span, layout: TableRows) -> Iterator[Passage]:
    verdicts = Comparison(cube, [span.outcomes], np.arange(len(cube.slices))).finding.verdict[:, 0]
    ready = np.minimum(layout.status(True), baseline_status(cube, True))[:, 0] == Status.ok
    rows = [
        [str(one), *VERDICTS[verdicts[row]]]
        for row, one in enumerate(cube.slices)
        if row and ready[row] and VERDICTS[verdicts[row]][0] != "stable"
    ]
    if rows:
        yield Passage("Subgroups that changed", [], ["", "Cause", "Detail"], rows)
