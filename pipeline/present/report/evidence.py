"""The view of the report that shows an alert's evidence: its slice, metric, span and period."""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from ....schemas.metrics import METRICS, PSI, TREATED_RATE, rate_of_harm
from ....schemas.names import ALL, CARE, MAIN, SPAN_LENGTHS
from ..summary import Summary

Alert = Mapping[str, Any]
# As the page's address holds it. `at` is the part to scroll to.
View = dict[str, str]

_SLICE = ("version", "segment", "attribute", "subgroup")
_BY_LABEL = {label: name for name, metric in METRICS.items() for label in (metric.label, metric.adverse_label) if label}
_LABELS = "|".join(map(re.escape, sorted(_BY_LABEL, key=len, reverse=True)))
# The log keeps an alert's figures only in its message, and the first there is the one that its reader looks for.
_FIRST_FIGURE = re.compile(
    rf"(?:At the tier (?P<tier>.+?) \([^()]+\))?, (?P<label>{_LABELS}) (?:rose|fell|stayed|was) "
)
_EARLY_READ = re.compile(r", an early read at (\d+) days")


def _after_its_slice(alert: Alert) -> str:
    """The message from the periods on, since a subgroup's name may hold any words."""
    return alert["message"].split(f" = {alert['subgroup']} in ", 1)[-1]


def _first_figure(alert: Alert) -> re.Match[str] | None:
    return _FIRST_FIGURE.search(_after_its_slice(alert))


class Evidence:
    def __init__(self, summary: Summary, tables: Mapping[str, pl.DataFrame]) -> None:
        self._summary = summary
        self._versions = {version.version: version for version in summary.versions}
        subgroups = list({alert["subgroup"] for alert in (*summary.alerts, *summary.resolved)})
        mine = (pl.col("model") == summary.model) & pl.col("span").is_in(list(SPAN_LENGTHS))
        key = [*_SLICE, "span", "first_period", "period"]
        shown = pl.col("subgroup").is_in(subgroups) & pl.col("value").is_not_null()
        self._figures = tables["metrics"].lazy().filter(mine, shown).select(*key, "metric", "tier").collect()
        self._suspects = tables["inputs"].filter(mine, is_suspect=True).select(*key, "input")

    def view(self, alert: Alert) -> View:
        view = {"model": self._summary.model, "alert": alert["alert_id"], **{key: alert[key] for key in _SLICE}}
        # A retired version's alerts, and the feed's, belong to no version that is published.
        if alert["version"] not in self._versions:
            del view["version"]
        latest = {"span": "period", "period": str(alert["evidence_to"])}
        metric, tier = self._metric(alert), self._tier(alert)
        if alert["topic"] == "baseline":
            part = "equal-risk" if alert["kind"] == "standing_gap" else "evidence"
            return view | {"metric": metric, "span": "baseline", "at": part}
        if alert["topic"] == "drifting_baseline":
            return view | latest | {"metric": metric, "at": "evidence"}
        if alert["kind"] == "data":
            if alert["attribute"] != ALL:
                return view | (self._when(alert, "selection_rate", MAIN) or {}) | {"at": "data"}
            # The charts of the data have every period and subgroup, and an empty period would blank all the others.
            del view["attribute"], view["subgroup"]
            return view | {"at": "data"}
        view["at"] = "evidence"
        if early := _EARLY_READ.search(_after_its_slice(alert)):
            view |= {"age": early[1]} | ({} if _first_figure(alert) else {"at": "early"})
        if bounded := re.fullmatch(rf"{PSI} of (.+) at (?:least|most) .+", alert["topic"]):
            view |= {"input": bounded[1], "at": "inputs"}
        elif alert["suspect_input"]:
            view["input"] = alert["suspect_input"]
        # While outcomes are awaited, the figures that need them are of periods before the change.
        for name in (metric, "selection_rate"):
            if when := self._when(alert, name, tier):
                return view | when | {"metric": name, "tier": tier}
        return view | latest | {"metric": metric, "tier": tier}

    def suspect_view(self, alert: Alert) -> View:
        """The shortest and then the latest span of its evidence in which that input is the suspect."""
        within = pl.col("period").is_between(alert["evidence_from"], alert["evidence_to"])
        rows = self._suspects.filter(
            within, version=alert["version"], segment=alert["segment"], input=alert["suspect_input"]
        ).to_dicts()
        view = self.view(alert) | {"input": alert["suspect_input"], "at": "inputs"}
        if not rows:
            return view
        best = max(
            rows,
            key=lambda row: (all(row[key] == alert[key] for key in _SLICE), -SPAN_LENGTHS[row["span"]], row["period"]),
        )
        return view | {key: str(best[key]) for key in ("attribute", "subgroup", "span", "period")}

    def _metric(self, alert: Alert) -> str:
        if alert["kind"] == "standing_gap":
            return rate_of_harm(self._summary.flag_is)
        if alert["kind"] == CARE:
            return TREATED_RATE
        watched = alert["topic"].split()[0]
        if watched in METRICS:
            return watched
        if told := _first_figure(alert):
            return _BY_LABEL[told["label"]]
        return "mean_score" if watched == PSI else "selection_rate"

    def _tier(self, alert: Alert) -> str:
        if alert["kind"] != "limit":
            told = _first_figure(alert)
            return (told and told["tier"]) or MAIN
        tiers = self._summary.settings.scoring(alert["version"]).tiers
        return next((name for name, _ in tiers if f" at the tier {name} was" in alert["message"]), MAIN)

    def _when(self, alert: Alert, metric: str, tier: str) -> View | None:
        """The span that the message quotes, or else the latest that lies within the evidence, the shortest first."""
        within = pl.col("period").is_between(alert["evidence_from"], alert["evidence_to"])
        rows = self._figures.filter(within, metric=metric, tier=tier, **{key: alert[key] for key in _SLICE})
        opening, _, _ = alert["message"].partition(", against ")

        def merit(row: Mapping[str, Any]) -> tuple[Any, ...]:
            is_quoted = f" in {self._summary.calendar.stretch(row['first_period'], row['period'])}," in f"{opening},"
            return is_quoted, row["first_period"] >= alert["evidence_from"], row["period"], -SPAN_LENGTHS[row["span"]]

        best = max(rows.to_dicts(), key=merit, default=None)
        return best and {"span": best["span"], "period": str(best["period"])}
