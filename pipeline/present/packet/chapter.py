"""One model's part of a packet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from ....schemas.names import ALL
from ..changes import change_passages
from ..passage import Passage, joined, of_version
from ..sentences import periods_named
from . import unassessed
from .alerts import LATER, OPEN, RESOLVED, ToldAlert, deeds_to_the_record, told_alerts
from .figures import TermFigures
from .findings import VersionFindings, alert_findings
from .grids import Grids
from .layout import Finding, Grid, day_name
from .limits import BROKEN, UNJUDGED, judged_limits, limits_grid
from .nearby import nearby_figures
from .review import Review

_FLAGS = {">": "above", ">=": "of at least", "<": "below", "<=": "of at most"}
_FLAG_IS = {"benefit": " A flag helps the case.", "adverse": " A flag counts against the case.", None: ""}


@dataclass(frozen=True)
class Chapter:
    model: str
    # As this model's periods make it up.
    term: str
    owner: str | None
    purpose: str | None
    facts: list[tuple[str, str]]
    findings: list[Finding]
    # By heading: the whole's, and then each segment's, for each version.
    figures: dict[str, list[Grid]]
    limits: dict[str, Grid]
    alerts: list[ToldAlert]
    changes: list[Passage]
    deeds: list[str]
    unassessed: list[str]
    method: list[str]
    # For the overview. None where it is withheld or there are none.
    cases: int | None
    limits_broken: int
    limits_told: str
    coverage: str

    def open_at(self, *severities: str | None) -> int:
        return sum(alert.standing == OPEN and alert.severity in severities for alert in self.alerts)

    @property
    def opened_later(self) -> int:
        return sum(alert.standing == LATER for alert in self.alerts)

    @property
    def resolved(self) -> int:
        return sum(alert.standing == RESOLVED for alert in self.alerts)

    @property
    def urgency(self) -> tuple[int, ...]:
        """What was open at the term's end comes first, and then whatever else the term has to answer for."""
        at_the_end = self.open_at("critical"), self.limits_broken, self.open_at("warning", None)
        ever_critical = sum(alert.severity == "critical" for alert in self.alerts)
        return *at_the_end, ever_critical, len(self.alerts)


def chapter(review: Review) -> Chapter:
    alerts, changes = told_alerts(review), list(_changes(review))
    lacking = list(unassessed.of_the_periods(review))
    findings = [Finding("Not known", " ".join(lacking), "absent")] if lacking else []
    findings += alert_findings(review, alerts)
    figures, limits, broken, known = {}, {}, set(), set()
    for parts in review.versions:
        version = parts[0].cube.version
        suffix = of_version(version)
        judged = list(judged_limits(review, parts))
        broken |= {limit.name for limit in judged if limit.word == BROKEN}
        known |= {limit.name for limit in judged if limit.word != UNJUDGED}
        nearby = list(nearby_figures(parts[0]))
        told = VersionFindings(review, parts, judged, nearby)
        findings += [Finding(one.topic + suffix, one.text, one.tone) for one in told]
        if judged:
            limits[f"Limits{suffix}"] = limits_grid(judged)
        for part in (part for part in (parts[0], *nearby, *parts[1:]) if part.span.scores):
            figures[_heading(review, part) + suffix] = list(Grids(review, part))
        lacking += [f"Version {version}: " * bool(suffix) + line for line in unassessed.of_a_version(review, parts)]
    findings += [Finding("Change", f"{change.title}. {' '.join(change.lines)}") for change in changes[-1:]]

    wholes = [parts[0] for parts in review.versions]
    cases = [whole.cases(whole.everyone) for whole in wholes]
    settings = review.settings
    return Chapter(
        model=settings.name,
        term=str(review.term),
        owner=settings.about.owner,
        purpose=settings.about.purpose,
        facts=list(_facts(review, wholes)),
        findings=findings,
        figures=figures,
        limits=limits,
        alerts=alerts,
        changes=changes,
        deeds=list(deeds_to_the_record(review)),
        unassessed=[*lacking, *unassessed.of_the_feed(review)],
        method=list(_method(review)),
        cases=sum(filter(None, cases)) if cases and all(cases) else None,
        limits_broken=len(broken),
        limits_told=f"{len(broken)} of {len(known)} judged" if settings.limit else "none set",
        coverage=_coverage(review, wholes),
    )


def _changes(review: Review) -> Iterator[Passage]:
    """Those made in the term, and earlier ones whose verdicts draw on it."""
    term, settings = review.term, review.settings
    for change in sorted(settings.change, key=lambda change: change.date):
        rows = review.changes.filter(date=change.date, note=change.note)
        is_in_term = term.start <= change.date < term.end
        if rows.height and (is_in_term or rows.select((pl.col("after_to") >= term.start).any()).item()):
            yield from review.names.in_passages(change_passages(rows, review.calendar, settings.model.flag_is))
        elif is_in_term:
            yield Passage(f"Change of {change.date}: {change.note}", [f"The cases of {term} give no verdict on it."])


def _heading(review: Review, part: TermFigures) -> str:
    column, segment = review.settings.columns.segment, part.everyone.segment
    if part.only:
        return f"Figures by {review.called(part.only)} for {part.term}, where fewer are withheld"
    if segment == ALL:
        return "Figures for all segments together" if column else "Figures"
    return f"Figures for {review.called(column or '')} = {segment}"


def _coverage(review: Review, wholes: Sequence[TermFigures]) -> str:
    """Of the term's outcomes."""
    final = [bool(whole.timeline.final[position]) for whole in wholes for position in whole.span.scores]
    if not (final and review.settings.has_outcomes):
        return "none"
    return "final" if all(final) else "partly pending" if any(final) else "pending"


def _facts(review: Review, wholes: Sequence[TermFigures]) -> Iterator[tuple[str, str]]:
    settings = review.settings
    for whole in wholes:
        timeline, version = whole.timeline, whole.cube.version
        suffix = of_version(version)
        thresholds = joined([f"{value:g}" for value in sorted(timeline.applied(whole.span.scores))] or [""])
        rule = f"score {_FLAGS[whole.cube.scoring.flag_when]} {thresholds}"
        if settings.columns.decision:
            rule = "recorded decision" + f", guided by a {rule}" * bool(thresholds)
        yield f"Flagged by{suffix}", f"A {rule}.{_FLAG_IS[settings.model.flag_is]}"
        if timeline.baseline:
            own = "A separate data set" if timeline.external.any() else periods_named(timeline, timeline.baseline)
            yield f"Baseline{suffix}", own
    horizon = f" Outcomes are final after {settings.horizon_days:g} days." * bool(settings.horizon_days)
    yield "Data", f"As of {day_name(review.run.as_of)}.{horizon}"


def _method(review: Review) -> Iterator[str]:
    settings, run = review.settings, review.run
    made = f"made on {day_name(run.run_at.date())} by fairdrift {run.product_version}"
    yield f"The counts are those of run {run.run}, {made}."
    if small := settings.privacy.small_count:
        strict = ", nor any count of errors that small" * settings.privacy.strict
        yield f"No rate about 1 to {small} cases is shown{strict}."
    else:
        yield "Small numbers of cases are not withheld."
    budget = f"{100 * settings.alerts.budget:g}% of unchanged {review.calendar.length}s"
    yield f"Alerts on changes are set so that at most {budget} open one."
    if settings.has_weights:
        yield "Figures are weighted, and numbers of cases are not."
    if settings.has_follow_up:
        yield "Cases lost to follow-up are counted by life table: being lost is taken to say nothing of the outcome."
