"""What the summary picks from one version's published tables. Nothing here is worded."""

from collections.abc import Iterable, Mapping
from datetime import date

import polars as pl

from ...schemas.metrics import (
    ALERT_RATE,
    LEAD_TIME,
    NEEDED_TO_EVALUATE,
    OVERRIDE_CELLS,
    TO_BEST,
    TREATED_RATE,
    UNTOUCHED_RATIO,
    rate_of_harm,
)
from ...schemas.names import ALL, MAIN, SPAN_LENGTHS
from ..cube.slices import Slice
from .inputs import Inputs
from .what_matters import CLARITY, what_matters

_USUAL = ("prevalence", "selection_rate", "tpr", "fpr", "ppv", "auc", "observed_expected")
# Where errors cannot be counted, since one side of the threshold has no outcomes, or neither has.
_WITHOUT_ERRORS = ("prevalence", "selection_rate", TO_BEST, "ppv", "gini", "ks", "observed_expected")
# Round figures, set by no study. A rate is poorly known with an interval wider than the first, and a span will
# do with at most the second share of its rates poorly known.
_WIDE_INTERVAL = 0.25
_MOST_POORLY_KNOWN = 0.2
_SLICE = ["attribute", "subgroup"]


def slice_of(row: Mapping[str, object]) -> Slice:
    return Slice(str(row["attribute"]), str(row["subgroup"]))


def slices_in(rows: pl.DataFrame) -> list[Slice]:
    return [slice_of(row) for row in rows.select(_SLICE).unique(maintain_order=True).iter_rows(named=True)]


def pools_the_baseline(baseline_end: date) -> pl.Expr:
    """Whether a row's span holds both the baseline and later periods, which can hide a change."""
    return (pl.col("first_period") <= baseline_end) & (pl.col("period") > baseline_end)


def smallest_harms(detectable: pl.DataFrame, metric: str, flag_is: str | None) -> tuple[str, pl.DataFrame]:
    """`rise` or `fall`, whichever harms, and a rate's rows for three periods, with the `smallest` such change."""
    # A rate cannot leave the range from 0 to 1.
    way, room = ("rise", 1 - pl.col("baseline")) if flag_is == "adverse" else ("fall", pl.col("baseline"))
    smallest = pl.col(f"smallest_{way}")
    rows = detectable.filter(metric=metric, span="last_3", status="ok")
    return way, rows.with_columns(smallest=pl.when(smallest <= room).then(smallest))


class VersionFacts:
    def __init__(
        self,
        tables: Mapping[str, pl.DataFrame],
        model: str,
        version: str,
        inputs: Inputs,
        latest_complete: date,
        flag_is: str | None,
    ) -> None:
        of_version = (pl.col("model") == model) & (pl.col("version") == version)
        own = of_version & (pl.col("segment") == ALL)
        self.version = version
        self.inputs = inputs
        self.flag_is = flag_is
        summarised = pl.col("metric").is_in([*_USUAL, *_WITHOUT_ERRORS, "mean_score"])
        metrics = tables["metrics"].filter(own, summarised, tier=MAIN)
        self.baseline_end: date = metrics.filter(span="baseline")["period"][0]
        self._metrics = metrics.filter(~pools_the_baseline(self.baseline_end))
        self._gaps = tables["gaps"].filter(
            own, pl.col("metric").is_in(["selection_rate", "tpr", "fpr", "auc"]), tier=MAIN
        )
        self._detectable = tables["detectable"].filter(own)
        self._inputs = tables["inputs"].filter(own, attribute=ALL, span="period", status="ok")
        self.with_standing_alerts = slices_in(tables["alerts"].filter(own, kind="standing_gap"))
        unresolved = tables["alerts"].filter(of_version, pl.col("state") != "resolved")
        self.alerted = slices_in(unresolved.filter(segment=ALL))
        self.alerted_segments: list[str] = unresolved["segment"].to_list()
        self.baseline_rates = self._metrics.filter(span="baseline")
        self.baseline_gaps = self._gaps.filter(span="baseline")

        coverage = tables["coverage"].filter(own)
        with_data = coverage.filter(~pl.col("status").is_in(["invalid", "no_data"]), attribute=ALL)
        is_settled = pl.col("final") if inputs.outcomes else pl.col("period") <= latest_complete
        settled = with_data.filter(is_settled)["period"].to_list()
        unsettled = with_data.filter(~is_settled)["period"].to_list()
        # The periods whose outcomes are pending.
        self.waiting = unsettled if inputs.outcomes else []
        self.period = max(settled or unsettled or coverage["period"].to_list())
        # What needs no outcomes can be told for later periods.
        complete = with_data.filter(pl.col("period") <= latest_complete)["period"]
        latest_period = max(complete, default=self.period)
        self.latest_rates = self._metrics.filter(period=latest_period)
        self.with_rows: set[date] = set(coverage.filter(pl.col("status") != "no_data", attribute=ALL)["period"])
        # Nothing more is expected of a version that another has replaced.
        last = max(coverage["period"].unique())
        is_current = last == tables["coverage"].filter(model=model)["period"].max()
        self.last_expected: date = latest_complete if is_current else last
        self.invalid = sorted(coverage.filter(attribute=ALL, status="invalid")["period"])

        of_periods = self._metrics.filter(metric="prevalence", span="period", attribute=ALL, status="not_followed")
        self.not_followed = sorted(of_periods["period"])
        tpr = self._metrics.filter(metric="tpr", span="period", period=self.period)
        self.is_one_sided = (tpr["status"] == "not_observable").any()
        self.knows_errors = inputs.outcomes and not self.is_one_sided
        self.shown_metrics = _USUAL if self.knows_errors else _WITHOUT_ERRORS
        # The rates that decide the span. The first is the one whose gaps are shown.
        self.leading = [rate_of_harm(flag_is), "tpr", "fpr"] if self.knows_errors else ["selection_rate"]
        self.span = self._shortest_good_span(self.leading, self.period)
        # That span or, where it would pool the baseline with the latest period, the longest that does not.
        fitting = [span for span in SPAN_LENGTHS if span in self.latest_rates["span"]]
        self.latest_span = self.span if self.span in fitting else fitting[-1]
        # A year's scores and flags would not be the latest, however few the cases.
        for_flags = self._shortest_good_span(["selection_rate"], latest_period)
        self.span_of_flags = "last_3" if for_flags == "last_12" else for_flags
        # The rows of `metrics` and `gaps` for that period and span.
        self.rates = self._metrics.filter(span=self.span, period=self.period)
        self.gaps = self._gaps.filter(span=self.span, period=self.period, metric=self.leading[0])
        began = unresolved.filter(topic="change")["evidence_from"]
        self.pools_a_change = any(self.rates["first_period"][0] < day <= self.period for day in began)
        given = self.rates.filter(~pl.col("status").is_in(["not_applicable", "not_observable"]))["metric"]
        self.given_metrics = [name for name in self.shown_metrics if name in given]
        self.has_model_parts = self.knows_errors and bool((self.gaps["adjustment_status"] != "not_applicable").any())
        in_span = own & (pl.col("span") == self.span) & (pl.col("period") == self.period)
        self.tier_rates = tables["metrics"].filter(in_span, pl.col("tier") != MAIN)
        self.tier_gaps = tables["gaps"].filter(in_span, pl.col("tier") != MAIN, metric=self.leading[0])
        of_warnings = pl.col("metric").is_in([LEAD_TIME, ALERT_RATE, NEEDED_TO_EVALUATE])
        self.warnings = tables["metrics"].filter(in_span, of_warnings, tier=MAIN)
        self.lead_gaps = tables["gaps"].filter(in_span, metric=LEAD_TIME, tier=MAIN).drop_nulls("difference")
        overrides = tables["metrics"].filter(own, pl.col("metric").is_in(list(OVERRIDE_CELLS)), span=self.latest_span)
        # They wait for no outcomes, so they reach to the latest complete period.
        overrides = overrides.filter(pl.col("period") <= latest_complete)
        self.overrides = overrides.filter(pl.col("period") == pl.col("period").filter(pl.col("status") == "ok").max())
        of_segments = of_version & (pl.col("segment") != ALL) & (pl.col("tier") == MAIN)
        self.segment_rates = tables["metrics"].filter(of_segments, attribute=ALL, span=self.span, period=self.period)
        self.latest_segment_ratios = tables["metrics"].filter(
            of_segments, ~pools_the_baseline(self.baseline_end), metric=TO_BEST, period=latest_period
        )
        self.segment_gaps = tables["gaps"].filter(
            of_segments, span=self.span, period=self.period, metric=self.leading[0]
        )
        self.gaps_from_segments = tables["segment_gaps"].filter(own).drop_nulls("verdict")
        complete_spans = tables["metrics"].filter(own, pl.col("period") <= latest_complete)
        latest_known = pl.col("period") == pl.col("period").filter(pl.col("status") == "ok").max()
        self.care = [
            complete_spans.filter(~pools_the_baseline(self.baseline_end), metric=name, span=span).filter(latest_known)
            for name, span in ((TREATED_RATE, self.latest_span), (UNTOUCHED_RATIO, self.span))
        ]
        self._drift = tables["drift"].filter(own, span=self.span, period=self.period)

    def _shortest_good_span(self, metrics: list[str], period: date) -> str:
        """The shortest in which most slices' leading rates are well known, or else the longest."""
        rates = self._metrics.filter(pl.col("metric").is_in(metrics), period=period)
        wide = (pl.col("upper") - pl.col("lower") > _WIDE_INTERVAL).fill_null(False)
        poorly_known = pl.col("status").is_in(["too_few", "undefined", "not_followed"]) | wide
        poor_share = dict(rates.group_by("span").agg(poorly_known.mean()).rows())
        spans = [span for span in SPAN_LENGTHS if span in poor_share]
        good = [span for span in spans if poor_share[span] <= _MOST_POORLY_KNOWN]
        return good[0] if good else spans[-1]

    def most_telling(self, slices: Iterable[Slice], most: int) -> list[Slice]:
        """Everyone, the slices with an open alert, the references, and then those with the clearest gaps."""
        references = slices_in(self.gaps.select("attribute", subgroup="reference"))
        clarity = dict(zip(slices_in(self.gaps), self.gaps.select(CLARITY).to_series(), strict=True))
        return what_matters(list(slices), [Slice(ALL, ALL), *self.alerted, *references], clarity, most)

    def not_cleared(self) -> tuple[list[Slice], list[Slice]]:
        """Of the subgroups whose model part could be 0: those whose scores have moved, and those with a lower AUC."""
        near_zero = slices_in(self.gaps.filter(pl.col("from_model_lower") * pl.col("from_model_upper") <= 0))
        scores_moved = slices_in(self._drift.filter(pl.col("score_drift") != "stable"))
        lower_auc = slices_in(self._gaps.filter(pl.col("upper") < 0, span=self.span, period=self.period, metric="auc"))
        return [one for one in near_zero if one in scores_moved], [one for one in near_zero if one in lower_auc]

    def harmless_drift(self) -> pl.DataFrame:
        """Everyone's rows of `inputs` that show it in the latest complete period, the largest first."""
        latest = self._inputs.filter(pl.col("period") == pl.col("period").max())
        return latest.filter(drift="harmless").sort("psi", descending=True, maintain_order=True)

    def detectable_harms(self) -> tuple[str, str, pl.DataFrame]:
        """The rate of the harm, or else the selection rate, and its `smallest_harms`."""
        metric = rate_of_harm(self.flag_is)
        if self._detectable.filter(metric=metric)["baseline"].is_null().all():
            metric = "selection_rate"
        return metric, *smallest_harms(self._detectable, metric, self.flag_is)
