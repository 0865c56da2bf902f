"""The catalogue of metrics: one entry each drives the tables, the alerts, the report and the docs."""

from dataclasses import dataclass
from typing import Literal

Cells = tuple[str, ...]

POSITIVES: Cells = ("tp", "fn")
NEGATIVES: Cells = ("fp", "tn")
KNOWN: Cells = POSITIVES + NEGATIVES


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    meaning: str
    # A rate is one sum of confusion cells over another. `fu` and `uu` are the flagged and the
    # unflagged cases whose outcome is unknown.
    numerator: Cells = ()
    denominator: Cells = ()
    percent: bool = True
    outcomes: bool = True
    probability: bool = False
    # The side of the threshold whose outcomes it cannot do without.
    needs: Literal["both", "flagged", "unflagged", "either"] = "both"
    signed: bool = False

    def show(self, value: float) -> str:
        if self.percent:
            return f"{value:.2%}" if 0 < abs(value) < 0.01 else f"{value:.1%}"
        return f"{value:.1f}" if abs(value) >= 100 else f"{value:.3f}"


_CATALOGUE = [
    Metric("prevalence", "prevalence", "Share of cases that are positive", POSITIVES, KNOWN, needs="either"),
    Metric(
        "selection_rate",
        "selection rate",
        "Share of all scored cases that are flagged, with or without an outcome",
        ("tp", "fp", "fu"),
        (*KNOWN, "fu", "uu"),
        outcomes=False,
        needs="either",
    ),
    Metric("tpr", "TPR", "Share of the positives that are flagged", ("tp",), POSITIVES),
    Metric("fpr", "FPR", "Share of the negatives that are flagged", ("fp",), NEGATIVES),
    Metric("ppv", "PPV", "Share of the flagged that are positive", ("tp",), ("tp", "fp"), needs="flagged"),
    Metric("npv", "NPV", "Share of the unflagged that are negative", ("tn",), ("tn", "fn"), needs="unflagged"),
    Metric("accuracy", "accuracy", "Share of cases where flag and outcome agree", ("tp", "tn"), KNOWN),
    Metric("mean_score", "mean score", "Mean of all scores", percent=False, outcomes=False, needs="either"),
    Metric("auc", "AUC", "Chance that a positive is scored as riskier than a negative", percent=False),
    Metric("average_precision", "average precision", "Area under the precision-recall curve", percent=False),
    Metric(
        "brier",
        "Brier score",
        "Mean squared difference of score and outcome",
        percent=False,
        probability=True,
        needs="either",
    ),
    Metric(
        "observed_expected",
        "observed/expected",
        "Positives seen over positives that the scores predict",
        percent=False,
        probability=True,
        needs="either",
    ),
    Metric(
        "calibration_intercept",
        "calibration intercept",
        "Shift in log-odds that makes the scores right on average; 0 is calibrated",
        percent=False,
        probability=True,
        needs="either",
        signed=True,
    ),
    Metric(
        "calibration_slope",
        "calibration slope",
        "Slope of true on scored log-odds; below 1, the scores are too extreme",
        percent=False,
        probability=True,
        needs="either",
        signed=True,
    ),
    Metric(
        "expected_cost",
        "expected cost",
        "Cost per case, where a false alarm costs 1 and a miss costs `miss_cost`",
        percent=False,
    ),
    Metric(
        "net_benefit",
        "net benefit",
        "True positives per case, less false positives per case over `miss_cost`",
        percent=False,
        needs="flagged",
        signed=True,
    ),
    Metric("risk_at_threshold", "risk at the threshold", "Calibrated risk of a case scored at the threshold"),
    *(
        Metric(
            f"adjusted_{rate.lower()}",
            f"adjusted {rate}",
            f"{rate} with the reference's risk profile and the subgroup's own treatment of each risk",
        )
        for rate in ("TPR", "FPR", "PPV", "NPV")
    ),
]

METRICS = {metric.name: metric for metric in _CATALOGUE}
RATES = tuple(metric.name for metric in _CATALOGUE if metric.numerator)
ADJUSTED = ("tpr", "fpr", "ppv", "npv")
ESTIMATED = ("prevalence", "tpr", "fpr", "ppv", "auc")
WATCHED = ("selection_rate", "mean_score", "prevalence", "tpr", "fpr", "ppv", "auc", "risk_at_threshold")
FRACTIONS = (*(metric.name for metric in _CATALOGUE if metric.percent), "auc", "average_precision", "brier")
IMPACT_RATIO = "adverse_impact_ratio"
