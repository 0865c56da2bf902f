"""What a reader needs first, from one model's published tables: for the terminal, the flow and the report."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from itertools import islice
from typing import Any

import polars as pl

from ...schemas.metrics import METRICS
from ...schemas.names import ALL
from ...schemas.periods import Calendar
from ..cube.slices import Slice
from .passage import NOTHING, Passage, counted, shown, signed

_COLUMNS = {
    "prevalence": "Prev.",
    "selection_rate": "Flagged",
    "tpr": "TPR",
    "fpr": "FPR",
    "ppv": "PPV",
    "auc": "AUC",
}
_MOST_ROWS, _MOST_NAMED = 40, 6
_SLICE = ["attribute", "subgroup"]


@dataclass
class VersionSummary:
    version: str
    # The span that the rates are of: the shortest, up to the latest final period, that shows most slices well.
    span: str
    period: date
    rates: Passage
    standing: list[str]
    unassessed: list[str]


@dataclass
class Summary:
    model: str
    run: dict[str, Any]
    calendar: Calendar
    alerts: list[dict[str, Any]]
    resolved: list[dict[str, Any]]
    versions: list[VersionSummary]
    # Rows by `data_quality` rule.
    set_aside: dict[str, int]

    @property
    def status(self) -> str:
        final = self.run["last_final_period"]
        outcomes = (
            f"Outcomes are final through {self.calendar.name(final)}" if final else "No period's outcomes are final yet"
        )
        return f"As of {self.run['as_of']}. {outcomes}."

    def alert_line(self, alert: dict[str, Any]) -> str:
        since, until = (alert[key] and self.calendar.name(alert[key]) for key in ("opened_period", "resolved_period"))
        facts = [
            alert["severity"],
            alert["kind"],
            f"{since} to {until}" if until else f"since {since}",
            f"id {alert['alert_id']}",
        ]
        facts += [f"version {alert['version']}"] * (alert["version"] != ALL) + ["acknowledged"] * (
            alert["state"] == "acknowledged"
        )
        return f"[{', '.join(facts)}] {alert['message']}"

    def passages(self) -> Iterator[Passage]:
        title = f"{self.model}: {counted(len(self.alerts), 'open alert') if self.alerts else 'no open alerts'}"
        yield Passage(title, [self.status, *map(self.alert_line, self.alerts)])
        if self.resolved:
            more = [f"And {len(self.resolved) - 3} more: see `fairdrift alerts list --all`."] * (len(self.resolved) > 3)
            yield Passage("Resolved", [*map(self.alert_line, self.resolved[:3]), *more])
        for version in self.versions:
            yield version.rates
            yield Passage(lines=[*version.standing, *version.unassessed])
        yield Passage(lines=set_aside_lines(self.set_aside))
        if restated := self.run["periods_restated"]:
            names = [self.calendar.name(date.fromisoformat(period)) for period in restated.split(",")]
            yield Passage(lines=[f"Restated: {_some(names)}."])


def summarise(tables: Mapping[str, pl.DataFrame], model: str) -> Summary:
    def own(name: str, *conditions: pl.Expr) -> pl.DataFrame:
        return tables[name].filter(pl.col("model") == model, *conditions)

    run = own("runs").sort("run").row(-1, named=True)
    settings = json.loads(run["settings"])
    calendar = Calendar(settings.get("periods", {}).get("length", "month"))
    alerts, versions = own("alerts").to_dicts(), []
    for version in own("coverage")["version"].unique(maintain_order=True):
        mine = pl.col("version") == version
        watched = pl.col("metric").is_in(list(_COLUMNS))
        parts = (
            own("coverage", mine),
            own("metrics", mine, watched),
            own("gaps", mine, pl.col("metric").is_in(["tpr", "fpr", "auc"])),
        )
        versions.append(
            _Version(
                version, calendar, *parts, own("detectable", mine), alerts, settings["model"].get("flag_is")
            ).summary()
        )
    unresolved, resolved = (
        [alert for alert in alerts if (alert["state"] == "resolved") == done] for done in (False, True)
    )
    rules = own("data_quality", pl.col("failures") > 0).group_by("rule").agg(pl.col("failures").sum()).sort("rule")
    return Summary(model, run, calendar, unresolved, resolved, versions, dict(rules.rows()))


def set_aside_lines(by_rule: Mapping[str, int]) -> list[str]:
    counts = ", ".join(f"{n:,} {rule}" for rule, n in by_rule.items() if rule != "invalid_rows")
    return [f"Rows left out or noted: {counts}."] if counts else []


def _some(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (
        f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    )


def _marked(gap: dict[str, Any], column: str, prefix: str) -> str:
    if not gap:
        return ""
    sure = gap[column] is not None and gap[f"{prefix}lower"] * gap[f"{prefix}upper"] > 0
    return signed("tpr", gap[column]) + ("*" if sure else " ")


@dataclass
class _Version:
    version: str
    calendar: Calendar
    coverage: pl.DataFrame
    metrics: pl.DataFrame
    gaps: pl.DataFrame
    detectable: pl.DataFrame
    alerts: list[dict[str, Any]]
    flag_is: str | None

    def summary(self) -> VersionSummary:
        periods = self.coverage.filter(pl.col("attribute") == ALL, ~pl.col("status").is_in(["invalid", "no_data"]))
        final, waiting = (periods.filter(pl.col("final") == done)["period"].to_list() for done in (True, False))
        period = max(final or waiting or self.coverage["period"].to_list())
        span = self._span(period)
        rows = self.metrics.filter(span=span, period=period)
        return VersionSummary(
            self.version,
            span,
            period,
            self._rates(rows, span, period),
            self._standing(),
            self._unassessed(rows, waiting),
        )

    def _span(self, period: date) -> str:
        at = self.metrics.filter(pl.col("period") == period, pl.col("metric").is_in(["tpr", "fpr"]))
        wide = (pl.col("upper") - pl.col("lower") > 0.25).fill_null(False)
        poorly_known = pl.col("status").is_in(["too_few", "undefined"]) | wide
        poor = dict(at.group_by("span").agg(poorly_known.mean()).rows())
        spans = [span for span in ("period", "last_3", "last_12") if span in poor]
        return next((span for span in spans if poor[span] <= 0.2), spans[-1])

    def _rates(self, rows: pl.DataFrame, span: str, period: date) -> Passage:
        gaps = {
            (g["attribute"], g["subgroup"]): g
            for g in self.gaps.filter(span=span, period=period, metric="tpr").iter_rows(named=True)
        }
        references = {(g["attribute"], g["reference"]) for g in gaps.values()}
        slices: dict[tuple[str, str], dict[str, dict[str, Any]]] = {}
        for row in rows.select(*_SLICE, "metric", "value", "denominator").iter_rows(named=True):
            slices.setdefault((row["attribute"], row["subgroup"]), {})[row["metric"]] = row
        table = []
        for key, figures in islice(slices.items(), _MOST_ROWS):
            cases, gap = figures["selection_rate"]["denominator"], gaps.get(key, {})
            split = (
                ["ref.", ""]
                if key in references
                else [_marked(gap, "difference", ""), _marked(gap, "from_model", "from_model_")]
            )
            table.append(
                [
                    str(Slice(*key)),
                    f"{cases:,}" if cases else NOTHING,
                    *(shown(m, figures[m]["value"]) for m in _COLUMNS),
                    *split,
                ]
            )
        stretch = self.calendar.stretch(rows["first_period"][0], period)
        title = f"Rates for {stretch}" + (f", version {self.version}" if self.version != ALL else "")
        lines = [
            (
                "The TPR gap is in points from the reference. Its model part is "
                "what remains at equal risk. * Beyond chance (95%)."
            )
        ] * bool(gaps)
        lines += [f"The first {_MOST_ROWS} slices are shown; the tables have all."] * (len(slices) > _MOST_ROWS)
        return Passage(title, lines, ["", "Cases", *_COLUMNS.values(), "TPR gap", "Model part"], table)

    def _standing(self) -> list[str]:
        """Clear gaps in the baseline that risk profiles account for. They do not alert, but people bear them."""
        missed, flagged = self._explained("tpr", -1), self._explained("fpr", 1)
        return {"benefit": missed[:3], "adverse": flagged[:3]}.get(self.flag_is or "", missed[:2] + flagged[:1])

    def _explained(self, metric: str, worse: int) -> list[str]:
        standing = [a for a in self.alerts if a["kind"] == "standing_gap" and a["version"] == self.version]
        alerted = {(alert["attribute"], alert["subgroup"]) for alert in standing}
        baseline, gap = self.gaps.filter(span="baseline"), worse * pl.col("difference")
        counts = self.metrics.filter(span="baseline", metric=metric).select(*_SLICE, "numerator", "denominator")
        auc = baseline.filter(metric="auc").select(*_SLICE, auc_gap="difference", auc_upper="upper")
        clear = pl.min_horizontal(worse * pl.col("lower"), worse * pl.col("upper")) > 0.02
        explained = (
            baseline.filter(pl.col("metric") == metric, clear, worse * pl.col("from_risk_profile") > gap / 2)
            .join(counts, on=_SLICE)
            .join(auc, on=_SLICE)
            .filter((pl.col("auc_gap") > -0.03) | (pl.col("auc_upper") > 0))
            .with_columns(points=100 * gap, extra=gap * pl.col("denominator"))
            .sort("extra", *_SLICE, descending=True)
        )
        side, harm, kind = ("below", "missed", "positives") if worse < 0 else ("above", "wrongly flagged", "negatives")
        return [
            f"In the baseline, {METRICS[metric].label} for {Slice(g['attribute'], g['subgroup'])} was "
            f"{g['points']:.1f} points {side} that for {g['reference']}, mostly because the scores' profile "
            f"differs (AUC {signed('auc', g['auc_gap'])}). That is still people {harm}: "
            f"{g['numerator'] if worse > 0 else g['denominator'] - g['numerator']:,} of {g['denominator']:,} "
            f"{kind}, about {g['extra']:,.0f} more than at the reference's rate."
            for g in explained.iter_rows(named=True)
            if (g["attribute"], g["subgroup"]) not in alerted
        ]

    def _unassessed(self, rows: pl.DataFrame, waiting: list[date]) -> list[str]:
        lines = []
        if waiting:
            lines.append(
                f"Outcomes are pending for {self.calendar.stretch(min(waiting), max(waiting))}: "
                "only the scores are watched there."
            )
        if (rows.filter(metric="auc", attribute=ALL)["upper"] < 0.5).any():
            lines.append(
                "AUC is below 0.5, so the score seems to run the other way. "
                "Check `model.flag_when` and the outcome's labels."
            )
        tpr = rows.filter(metric="tpr")
        if (tpr["status"] == "not_observable").any():
            lines.append(
                "Outcomes are not seen on one side of the threshold, so TPR, FPR and AUC "
                "cannot be known, and prevalence covers observed cases only."
            )
        if small := [str(Slice(*key)) for key in tpr.filter(status="too_few").select(_SLICE).rows()]:
            lines.append(f"Too few cases to show outcome figures for {_some(small)}.")
        metric = "tpr" if self.detectable.filter(metric="tpr")["baseline"].is_not_null().any() else "selection_rate"
        falls = self.detectable.filter(metric=metric, span="last_3", status="ok")
        if falls.is_empty():
            return [
                *lines,
                "There is nothing to compare with: the baseline is not complete, is too small or has no rows.",
            ]
        if (known := falls.drop_nulls("smallest_fall").sort("smallest_fall", *_SLICE)).height:
            ends = dict.fromkeys(
                f"{100 * row['smallest_fall']:.0f} points for {Slice(row['attribute'], row['subgroup'])}"
                for row in (known.row(0, named=True), known.row(-1, named=True))
            )
            lines.append(
                "Silence is not safety: over three periods, the smallest detectable "
                f"fall in {METRICS[metric].label} is {' and '.join(ends)}."
            )
        if blind := [str(Slice(*key)) for key in falls.filter(pl.col("smallest_fall").is_null()).select(_SLICE).rows()]:
            lines.append(f"No fall in {METRICS[metric].label} could be detected in three periods for {_some(blind)}.")
        return lines
