"""`report.html`. The first screen is written here; the charts are drawn in the browser."""

import json
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from ....schemas.metrics import METRICS
from ....schemas.names import KINDS, MAIN, SPAN_LENGTHS
from ..fleet import worst_first
from ..input_findings import FINDINGS
from ..summary import Summary
from ..templates import templates_in
from .evidence import Evidence, View
from .inputs import shown_of_inputs
from .model_data import model_data
from .pack import deflated, pack
from .words import TERMS, in_words, reasons

_HERE = Path(__file__).parent
_KEY = ["model", "version", "period", "span", "segment", "attribute", "subgroup"]
_SHOWN = {
    "metrics": [*_KEY, "tier", "metric", "value", "lower", "upper", "status"],
    "gaps": [*_KEY, "tier", "reference", "metric", "difference", "lower", "upper", "from_model", "adjustment_status",
             "status"],
    "drift": [*_KEY, "cause", "detail", "score_drift", "status"],
    "attribution": [*_KEY, "metric", "lens", "stratified_by", "factor", "contribution", "status"],
    "curves": [*_KEY, "first_period", "threshold", "in_force", "selection_rate", "tpr", "fpr", "ppv",
               "expected_cost", "risk", "risk_lower", "risk_upper", "status"],
    "score_bands": [*_KEY, "band", "cases", "share", "baseline_share", "selection_rate", "observed_rate",
                    "expected_rate", "observed_expected", "observed_only", "outcome_status", "status"],
    "early": [*_KEY, "days", "prevalence", "lower", "upper", "expected_rate", "status"],
    "coverage": [*_KEY, "cases", "outcome_coverage", "final", "status"],
    "detectable": [*_KEY, "metric", "baseline", "smallest_rise", "smallest_fall", "status"],
}  # fmt: skip
# The rows that keep all their digits: those that are shown with more, and those that `whatif` prints too.
_POOLED = pl.col("span").is_in(["baseline", "all"])
_EXACT = {"curves": _POOLED | (pl.col("span") == "last_12")}
# Of the parts that are missing, one is enough to give the reason.
_GIVES_REASON = (pl.col("metric") == "selection_rate") & (pl.col("factor") == "prevalence")
_ROWS = {"attribution": pl.col("contribution").is_not_null() | _GIVES_REASON, "early": pl.col("span") != "all"}
_SCRIPTS = (
    "data.js",
    "words.js",
    "address.js",
    "draw.js",
    "marks.js",
    "trends.js",
    "side_by_side.js",
    "early.js",
    "equal_risk.js",
    "causes.js",
    "inputs.js",
    "thresholds.js",
    "bands.js",
    "health.js",
    "fleet.js",
    "choices.js",
    "main.js",
)


def _chart_script() -> str:
    """Found without importing plotly, of which only the script is used."""
    spec = find_spec("plotly")
    assert spec and spec.origin
    return deflated((Path(spec.origin).parent / "package_data" / "plotly.min.js").read_bytes())


def _shown(tables: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    shown = {name: tables[name].select(columns) for name, columns in _SHOWN.items()}
    flagged = tables["metrics"].filter(metric="selection_rate", tier=MAIN)
    shown["sizes"] = flagged.select(*_KEY, "first_period", cases="denominator")
    return shown | shown_of_inputs(tables)


def _views(summary: Summary, tables: Mapping[str, pl.DataFrame]) -> tuple[dict[str, View], dict[str, View]]:
    """By an alert's id: the view of its evidence, and that of its suspect."""
    alerts = [*summary.alerts, *summary.resolved]
    if not alerts:
        return {}, {}
    evidence = Evidence(summary, tables)
    suspects = {alert["alert_id"]: evidence.suspect_view(alert) for alert in alerts if alert["suspect_input"]}
    return {alert["alert_id"]: evidence.view(alert) for alert in alerts}, suspects


def write_report(path: Path, tables: Mapping[str, pl.DataFrame], summaries: list[Summary]) -> None:
    views, suspects = {}, {}
    for summary in summaries:
        views[summary.model], suspects[summary.model] = _views(summary, tables)
    data = {
        "inputFindings": FINDINGS,
        "terms": list(TERMS.items()),
        "spanLengths": SPAN_LENGTHS,
        "models": [model_data(summary, tables, views[summary.model]) for summary in summaries],
        "metrics": {
            name: {
                "relative": bool(m.relative_to),
                "meaning": m.meaning.replace("`", ""),
                "percent": m.percent,
                "digits": m.digits,
                "outcomes": m.outcomes,
                "byTier": m.by_tier,
            }
            for name, m in METRICS.items()
        },
        "tables": {
            name: pack(frame, _EXACT.get(name, _POOLED), _ROWS.get(name)) for name, frame in _shown(tables).items()
        },
    }
    environment = templates_in(_HERE)
    environment.filters["in_words"] = in_words
    page = environment.get_template("page.html").stream(
        summaries=summaries,
        kinds=KINDS,
        fleet=worst_first(summaries),
        views=views,
        suspects=suspects,
        reasons={summary.model: reasons(summary.settings) for summary in summaries},
        settings={s.model: json.dumps(json.loads(s.run["settings"]), indent=2, ensure_ascii=False) for s in summaries},
        # With no "<" in it, no name can end the script element.
        data=(piece.replace("<", "\\u003c") for piece in json.JSONEncoder(default=str).iterencode(data)),
        plotly=_chart_script(),
        style=(_HERE / "page.css").read_text(encoding="utf-8"),
        script="\n".join((_HERE / name).read_text(encoding="utf-8") for name in _SCRIPTS),
    )
    page.dump(str(path), encoding="utf-8")
