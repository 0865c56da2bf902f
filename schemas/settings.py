"""The settings model. The text under each field is the source of the settings page in the docs."""

import math
from datetime import date, timedelta
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from .change import RecordedChange
from .metrics import METRICS, PSI, WATCHED, Metric
from .names import ALL, AND, EARLY_BUDGET, INPUTS_BUDGET, MAIN, MAX_BAND_EDGES, MAX_EARLY_DAYS, MAX_TIERS
from .periods import Calendar
from .scoring import Scoring
from .section import Days, FlagWhen, Label, Location, Number, Range, Section, Severity, Variable, Zone, one_of, rising
from .sources import BaselineSource, Outcomes, Source


class Columns(Section):
    time: str
    """When the case was scored."""
    score: str | None = None
    """The model's score. Required unless there is a decision column."""
    outcome: str | None = None
    """0/1, true/false or yes/no; null means not known. With no `[outcomes]` source either, there are no outcomes."""
    groups: list[str] = []
    """The attributes whose subgroups are compared."""
    intersections: list[Annotated[list[str], Field(min_length=2)]] = []
    """Combinations of group columns, such as `[["sex", "race"]]`."""
    segment: str | None = None
    """Such as the hospital or the product. Each has its own total, subgroups and references, beside the whole."""
    case_mix: list[str] = []
    """Strata that describe who the cases are. Numeric ones are banded once, from the baseline."""
    inputs: list[str] = []
    """The model's inputs, up to 200: numbers, categories or booleans. An alert then names the one that broke."""
    id: str | None = None
    """What joins outcomes to scores and tells repeated scores apart. Never stored."""
    version: str | None = None
    """The model version. Versions are never pooled."""
    decision: str | None = None
    """The recorded flag, used in place of the threshold rule."""
    treated: str | None = None
    """Whether the case got the [care](care.md) that a flag calls for: 0/1, true/false or yes/no; null is not known."""
    weight: str | None = None
    """A sampling weight. Figures are weighted; `numerator`, `denominator` and withholding still count cases."""
    count: str | None = None
    """How many identical cases the row stands for, where the source has done the counting."""
    follow_up_days: str | None = None
    """Days from the score to the event if the outcome is positive, or else until the case was last seen."""
    follow_up_end: str | None = None
    """The same as a date. Beside a table of events, a case with none is still followed."""

    @property
    def attributes(self) -> dict[str, tuple[str, ...]]:
        """Each attribute's name, with the columns that make it."""
        plain = {name: (name,) for name in self.groups}
        return plain | {AND.join(parts): tuple(parts) for parts in self.intersections}

    @property
    def with_everyone(self) -> dict[str, tuple[str, ...]]:
        """The attributes that are counted, of which everyone is the first."""
        return {ALL: (), **self.attributes}

    @property
    def grouping(self) -> list[str]:
        return list(dict.fromkeys(part for parts in self.attributes.values() for part in parts))

    @property
    def slicing(self) -> list[str]:
        """The columns that say which slices a case is in."""
        return list(dict.fromkeys([*self.grouping, *filter(None, [self.segment])]))

    @property
    def labelled(self) -> list[str]:
        return list(dict.fromkeys([*self.slicing, *self.case_mix]))


class Labels(Section):
    positive: list[Label] = []
    """Outcome values that mean positive, such as `["Dead"]`."""
    negative: list[Label] = []
    """Outcome values that mean negative."""
    unknown: list[Label] = []
    """Outcome values that mean not known, besides null, blank and NA."""
    flagged: list[Label] = []
    """Values of the decision column that mean flagged, such as `["declined"]`."""
    unflagged: list[Label] = []
    """Values of the decision column that mean not flagged."""

    @model_validator(mode="after")
    def _in_pairs(self) -> Self:
        for yes, no in (("positive", "negative"), ("flagged", "unflagged")):
            ones, zeros = ({str(v).strip().casefold() for v in getattr(self, key)} for key in (yes, no))
            if bool(ones) != bool(zeros) or ones & zeros:
                raise ValueError(f"set both `{yes}` and `{no}`, with no value in both")
        return self


class ThresholdChange(Section):
    since: date
    """The first day on which it applies."""
    threshold: Number
    """The threshold from that day on."""


def _tier_name(name: str) -> str:
    if name != name.strip() or name in ("", MAIN) or not name.isprintable():
        raise ValueError(f"a tier needs a plain name, such as `medium`. `{MAIN}` stands for `model.threshold`")
    return name


Tiers = Annotated[dict[Annotated[str, AfterValidator(_tier_name)], Number], Field(max_length=MAX_TIERS)]
ScoreBands = Annotated[list[Number], Field(max_length=MAX_BAND_EDGES), AfterValidator(rising)]


class Model(Section):
    threshold: Number | None = None
    """The score that flags a case. Optional beside a decision column, whose overrides it then shows."""
    flag_when: FlagWhen = ">"
    """How a score is compared with the threshold. With `<` or `<=`, lower means riskier."""
    score_range: Range = [0, 1]
    """The lowest and highest valid score. Either may be open, as in `[0, inf]` or `[-inf, inf]`."""
    outcome_horizon_days: Annotated[float, Field(ge=0, le=36500)] | None = None
    """How long until an outcome is final; 0 if it is known at once. Required where there are outcomes."""
    early_days: Annotated[
        list[Annotated[int, Field(ge=1)]], Field(max_length=MAX_EARLY_DAYS), AfterValidator(rising)
    ] = []
    """Up to 6 shorter horizons, such as `[30, 90]`, at which outcomes are also read and watched. Needs event times."""
    probability: bool | None = None
    """Whether the score is a probability. By default one from 0 to 1 is. With `[0, 100]`, true means percent."""
    miss_cost: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    """The cost of a miss, in false alarms. For probabilities the default is (1 - threshold) / threshold."""
    flag_is: Literal["benefit", "adverse"] | None = None
    """Whether a flag helps the case or counts against it. The wording follows it, and impact ratios need it."""
    no_score: list[Number] = []
    """Codes that mean the case was not scored."""
    threshold_changes: list[ThresholdChange] = []
    """Later thresholds, such as `[{ since = 2025-03-01, threshold = 0.25 }]`."""
    corrects_threshold: Number | None = None
    """The published threshold that `threshold` corrects, so that past figures may be restated."""
    tiers: Tiers = {}
    """Up to 10 further thresholds by name, such as `{ medium = 0.18 }`. Each gets its own rates and gaps."""
    score_bands: ScoreBands = []
    """The scores at which bands start, such as `[620, 660, 700]`. By default, about the baseline's fifths."""


class Version(Section):
    threshold: Number | None = None
    """This version's threshold. With it, `model.threshold_changes` does not apply to the version."""
    flag_when: FlagWhen | None = None
    """As in `[model]`."""
    score_range: Range | None = None
    """As in `[model]`."""
    probability: bool | None = None
    """As in `[model]`."""
    threshold_changes: list[ThresholdChange] | None = None
    """As in `[model]`."""
    corrects_threshold: Number | None = None
    """As in `[model]`."""
    tiers: Tiers | None = None
    """As in `[model]`, whose tiers do not apply to a version with another range or direction."""
    score_bands: ScoreBands | None = None
    """As `tiers`."""
    baseline: Days | None = None
    """As in `[periods]`."""


class Repeats(Section):
    keep: Literal["first", "last", "highest", "all"] | None = None
    """Which row stands for an id that repeats. `highest` is the riskiest, or a flagged one; `all` makes each a case."""
    snooze_hours: Annotated[float, Field(ge=0, le=876000)] = 0
    """For `alerts_per_100_days`: after an alert, a case's flags for this long are not further alerts."""


class Periods(Section):
    length: Literal["week", "month", "quarter", "year"] = "month"
    """Weeks start on Monday."""
    timezone: Zone | None = None
    """The zone in which periods start; by default the column's own. Naive times stay as they are."""
    baseline: Days | None = None
    """First and last day of the periods that drift is measured against. Required without a `[baseline_source]`."""


class Adjustment(Section):
    estimator: Literal["threshold_risk", "density_ratio"] = "threshold_risk"
    """How adjusted rates are estimated. It changes the tables, never the alerts."""


class Validation(Section):
    max_invalid_share: Annotated[float, Field(ge=0, le=1)] = 0.01
    """A period with a greater share of invalid rows is `invalid`."""


class Privacy(Section):
    small_count: Annotated[int, Field(ge=0)] = 10
    """No figure about 1 to this many cases is published, or follows from others by adding and subtracting."""
    strict: bool = False
    """Also withhold small confusion counts, and whatever gives them away by subtraction."""


class Alerts(Section):
    budget: Annotated[float, Field(gt=0, le=0.5)] = 0.02
    """The share of unchanged periods that may open a `fairness` or `population` alert."""
    tolerance: dict[Annotated[str, one_of(WATCHED)], Annotated[float, Field(ge=0)]] = {}
    """The smallest change that matters, by metric. The default is 0.02, or a quarter of the baseline rate if less."""
    late_after_days: Annotated[int, Field(ge=0)] = 7
    """How long after its end an empty period counts as late."""


class Limit(Section):
    metric: Annotated[str, one_of((*METRICS, PSI))]
    """Any metric, or `psi`."""
    input: str | None = None
    """For `psi`: one of `columns.inputs`, or `(all)` for each of them. By default, the score."""
    min: Number | None = None
    """Broken when the whole interval is below this."""
    max: Number | None = None
    """Broken when the whole interval is above this."""
    attribute: str | None = None
    """Only this attribute, or `(all)`. By default, everyone and every subgroup."""
    tier: str = MAIN
    """One of `model.tiers`, to bound the figure at that threshold."""
    severity: Severity = "warning"
    """The severity of its alerts."""

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("set `min`, `max` or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` must not be above `max`")
        if self.input is not None and self.metric != PSI:
            raise ValueError('`input` goes only with `metric = "psi"`')
        if self.metric == PSI and (self.min is not None or (self.max or 0) <= 0):
            raise ValueError("`psi` is 0 when nothing has changed, so give only a `max` above 0, such as 0.25")
        return self


class Output(Section):
    path: Location = "monitoring"
    """What dashboards and people read. Several models may share it."""
    state: Location = "monitoring-state"
    """Counts and alert history. As sensitive as the source; back it up."""
    archive_days: Annotated[int, Field(ge=0)] | None = None
    """How long superseded results stay in the archive; 0 keeps no archive. By default, for good."""


class Notify(Section):
    url_env: Variable
    """The environment variable that holds an Apprise URL, or several with commas between them."""
    min_severity: Severity = "warning"
    """Less severe alerts are not sent."""


class Export(Section):
    format: Literal["parquet", "csv", "excel", "postgres"]
    """What to write after each run."""
    path: Location | None = None
    """The folder for files. By default, `export` in the output folder."""
    url_env: Variable = "FAIRDRIFT_POSTGRES_URL"
    """The environment variable that holds the PostgreSQL URL."""
    db_schema: str = "fairdrift"
    """The PostgreSQL schema to write to."""


class Schedule(Section):
    cron: str = "0 6 * * *"
    """When `fairdrift serve` runs the monitor."""
    timezone: Zone | None = None
    """The zone of `cron`. By default `periods.timezone`, or else UTC."""


class Compute(Section):
    dask: str | None = None
    """`local`, or a scheduler's address: the flow then counts files on Dask."""
    workers: Annotated[int, Field(ge=1)] = 2
    """The size of a `local` cluster."""


def _one_line(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise ValueError("a name must be one line of text, and not blank")
    return text.strip()


class About(Section):
    owner: str | None = None
    """Who answers for the model. Shown in the report and the packet."""
    purpose: str | None = None
    """What the model is used for, such as `"Triggers a palliative-care consultation"`."""
    names: dict[str, Annotated[str, AfterValidator(_one_line)]] = {}
    """What sentences call a column, such as `{ LOC_NAME = "hospital" }`. The tables' keys keep the column's name."""

    def called(self, column: str) -> str:
        return self.names.get(column, column)


class Settings(Section):
    name: Annotated[str, Field(min_length=1)]
    """The `model` column of every table."""
    about: About = Field(default_factory=About)
    source: Source | None = None
    columns: Columns
    model: Model = Field(default_factory=Model)
    periods: Periods = Field(default_factory=Periods)
    reference: dict[str, Label] = {}
    """The subgroup that others are compared with, by group column. By default the baseline's largest."""
    bands: dict[str, Annotated[list[Number], Field(min_length=1), AfterValidator(rising)]] = {}
    """Edges that band a numeric group or case-mix column, such as `age = [18, 40, 65]`."""
    conditions: dict[str, Annotated[str, Field(min_length=1)]] = {}
    """Group columns that are `yes` where a SQL condition holds and else `no`, such as `old = "age > 80"`."""
    labels: Labels = Field(default_factory=Labels)
    outcomes: Outcomes | None = None
    repeats: Repeats = Field(default_factory=Repeats)
    baseline_source: BaselineSource | None = None
    versions: dict[str, Version] = {}
    adjustment: Adjustment = Field(default_factory=Adjustment)
    validation: Validation = Field(default_factory=Validation)
    privacy: Privacy = Field(default_factory=Privacy)
    alerts: Alerts = Field(default_factory=Alerts)
    limit: list[Limit] = []
    change: list[RecordedChange] = []
    output: Output = Field(default_factory=dict)  # pyright: ignore[reportAssignmentType]
    notify: list[Notify] = []
    export: list[Export] = []
    schedule: Schedule = Field(default_factory=Schedule)
    compute: Compute = Field(default_factory=Compute)

    @property
    def has_follow_up(self) -> bool:
        return bool(self.columns.follow_up_days or self.columns.follow_up_end)

    @property
    def scorings(self) -> list[Scoring]:
        """That of `[model]`, and then each declared version's."""
        return [self.scoring(version) for version in (None, *self.versions)]

    @property
    def has_unequal_cases(self) -> bool:
        """Whether a case can count for more or less than one, by its weight or because it was lost."""
        return self.has_weights or self.has_follow_up

    @property
    def has_event_times(self) -> bool:
        return self.has_follow_up or bool(self.outcomes and self.outcomes.event_time)

    @property
    def has_weights(self) -> bool:
        return bool(self.columns.weight or (self.baseline_source and self.baseline_source.weight))

    def scoring(self, version: str | None = None) -> Scoring:
        """The rules for one key of `[versions]`; any other version has the model's own."""
        model, own = self.model, self.versions.get(version or "") or Version()
        if not self.columns.score:
            return Scoring.of_decisions(own.baseline or self.periods.baseline)
        first = model.threshold if own.threshold is None else own.threshold
        changes = own.threshold_changes
        if changes is None:
            changes = model.threshold_changes if own.threshold is None else []
        later = sorted((change.since, change.threshold) for change in changes)
        flag_when = own.flag_when or model.flag_when
        low, high = own.score_range or model.score_range
        declared = model.probability if own.probability is None else own.probability
        is_probability = low == 0 and (declared is not False if high == 1 else high == 100 and declared is True)
        rule = () if first is None else ((date.min, first), *later)
        same_scale = [low, high] == model.score_range and flag_when[0] == model.flag_when[0]
        inherited = model if same_scale else Model()
        return Scoring(
            schedule=() if self.columns.decision else rule,
            cut_offs=rule if self.columns.decision else (),
            tiers=tuple((inherited.tiers if own.tiers is None else own.tiers).items()),
            bands=tuple(inherited.score_bands if own.score_bands is None else own.score_bands),
            flag_when=flag_when,
            low=low,
            high=high,
            probability=is_probability and flag_when.startswith(">"),
            baseline=own.baseline or self.periods.baseline,
        )

    def at_tier(self, tier: str) -> Self:
        """Those of a monitor that flags by the score alone, and has always done so at a tier's threshold."""

        def moved(section: Section, version: str | None) -> Section:
            threshold = dict(self.scoring(version).tiers).get(tier, self.model.threshold)
            return section.model_copy(update={"threshold": threshold, "threshold_changes": [], "tiers": {}})

        versions = {name: moved(version, name) for name, version in self.versions.items()}
        columns = self.columns.model_copy(update={"decision": None})
        return self.model_copy(update={"model": moved(self.model, None), "versions": versions, "columns": columns})

    def at_age(self, days: int) -> Self:
        """Those of a monitor of outcomes alone, with one of `early_days` as its horizon and its part of the budget."""
        model = self.model.model_copy(update={"outcome_horizon_days": days, "early_days": []})
        columns = self.columns.model_copy(update={"case_mix": [], "inputs": []})
        of_rates = self.alerts.budget * (1 - INPUTS_BUDGET * bool(self.columns.inputs))
        budget = of_rates * EARLY_BUDGET / len(self.model.early_days)
        # A tolerance for the whole horizon's prevalence could be more than all the events of its first days.
        scale = {"prevalence": days / self.horizon_days}
        tolerance = {name: size * scale.get(name, 1) for name, size in self.alerts.tolerance.items()}
        alerts = self.alerts.model_copy(update={"budget": budget, "tolerance": tolerance})
        return self.model_copy(update={"model": model, "columns": columns, "alerts": alerts})

    @property
    def has_outcomes(self) -> bool:
        """Whether the monitored cases get outcomes. A separate baseline can have its own though they do not."""
        return bool(self.columns.outcome or self.outcomes)

    @property
    def baseline_has_outcomes(self) -> bool:
        return self.has_outcomes or bool(self.baseline_source and self.baseline_source.outcome)

    @property
    def horizon_days(self) -> float:
        """Without outcomes, there is nothing to wait for."""
        return (self.model.outcome_horizon_days or 0) if self.has_outcomes else 0

    def lacks(self, metric: Metric) -> Literal["outcomes", "score", "treated"] | None:
        """What the metric needs that the monitored cases never have."""
        if metric.outcomes and not self.has_outcomes:
            return "outcomes"
        if metric.of_care and not self.columns.treated:
            return "treated"
        return "score" if metric.scores and not self.columns.score else None

    def applies(self, metric: Metric, scoring: Scoring) -> bool:
        """Whether a version has what the metric requires."""
        if (metric.outcomes and not self.baseline_has_outcomes) or (metric.of_care and not self.columns.treated):
            return False
        has = {
            "score": scoring.has_score,
            "probability": scoring.probability,
            "miss_cost": bool(self.miss_cost),
            "threshold": bool(scoring.schedule),
            "flag_is": self.model.flag_is is not None,
            "cut_off": bool(scoring.cut_offs),
            "event_times": self.has_event_times,
            "repeats": self.repeats.keep not in (None, "all"),
        }
        return metric.requires is None or has[metric.requires]

    def due(self, period: date) -> date:
        """The day from which a period's outcomes should be final."""
        return Calendar(self.periods.length).end(period) + timedelta(days=math.ceil(self.horizon_days))

    @property
    def miss_cost(self) -> float | None:
        """One cost for all versions and dates, so that their expected costs can be compared."""
        threshold, scoring = self.model.threshold, self.scoring()
        if self.model.miss_cost is None and scoring.probability and threshold and threshold < scoring.high:
            return (scoring.high - threshold) / threshold
        return self.model.miss_cost
