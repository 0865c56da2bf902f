"""What a packet cannot say, and why."""

from collections.abc import Iterator, Sequence

from ....schemas.metrics import METRICS
from ....schemas.names import ALL
from ...cube.slices import Slice
from ..passage import first_few
from ..sentences import periods_named
from ..version_facts import smallest_harms
from .figures import NOW, TermFigures
from .grids import harm_metric
from .layout import day_name
from .review import Review


def of_the_periods(review: Review) -> Iterator[str]:
    """These lead, since they say how much of the term the packet covers."""
    ledger, calendar, settings = review.ledger, review.calendar, review.settings
    if empty := [period for period in review.periods if not ledger.rows.get(period)]:
        yield f"There are no cases for {calendar.listed(empty)}."
    if invalid := [period for period in review.periods if ledger.is_invalid(period)]:
        yield f"Too many rows of {calendar.listed(invalid)} are invalid, so no figure uses them."
    counted = [period for period in review.periods if period not in (*empty, *invalid)]
    if not settings.has_outcomes:
        yield "This monitor has no outcomes, so it cannot tell whether the right cases are flagged."
    elif pending := [period for period in counted if not ledger.is_final(period)]:
        due = ledger.due(pending[-1])
        when = f" The last are due on {day_name(due)}." if due > ledger.as_of else " They are overdue."
        yield f"Outcomes are pending for {calendar.listed(pending)}, so errors and calibration there are unknown.{when}"


def of_the_feed(review: Review) -> Iterator[str]:
    ledger, calendar, settings = review.ledger, review.calendar, review.settings
    if not settings.columns.score:
        yield "This monitor has decisions and no score, so there is no calibration or ranking."
    valid = [period for period in review.periods if ledger.rows.get(period) and not ledger.is_invalid(period)]
    left_out = {"are invalid": "invalid_rows", "have no score": "no_score"}
    for why, rule in left_out.items():
        if rows := sum(ledger.failures.get(period, {}).get(rule, 0) for period in valid):
            yield f"Rows that {why} are left out: {rows:,} of {sum(ledger.rows[period] for period in valid):,}."
    if changing := [period for period in valid if period >= ledger.first_unfinished]:
        yield f"Cases of {calendar.listed(changing)} are still being scored, so their figures can change."
    if retained := [period for period in valid if period in ledger.retained]:
        yield f"The counts of {calendar.listed(retained)} are an earlier run's, since the source has lost rows."
    if not settings.limit:
        yield "No limits have been set for this model, so none is met or broken."


def of_a_version(review: Review, parts: Sequence[TermFigures]) -> Iterator[str]:
    whole = parts[0]
    timeline = whole.timeline

    def having(metric: str, status: str) -> list[Slice]:
        return [one for part in parts for one in part.slices if part.figure(one, metric, NOW)["status"] == status]

    def named(slices: Sequence[Slice]) -> str:
        return first_few([review.who(one) for one in slices])

    if not timeline.baseline:
        yield "The baseline has no valid cases, so there is nothing to compare with."
    elif whole.overlaps_baseline:
        shared = tuple(sorted(set(whole.span.scores) & set(timeline.baseline)))
        yield f"The baseline includes {periods_named(timeline, shared)}, so no figure is marked as having moved."
    if having("tpr", "not_observable"):
        yield (
            "Outcomes are seen on one side of the decision only, as with declined applicants. TPR, FPR and AUC cannot "
            "be known, and the other figures of outcomes say nothing of the side that is not seen."
        )
    if absent := [one for part in parts for one in part.slices if part.has_no_cases(one)]:
        yield f"There were no cases of {named(absent)}."
    why = "they rest on too few cases, or would give away others that do."
    if hidden := having("selection_rate", "too_few"):
        yield f"All figures are withheld for {named(hidden)}: {why}"
    if of_outcomes := [one for one in having("prevalence", "too_few") if one not in hidden]:
        yield f"Figures of outcomes are withheld for {named(of_outcomes)}: {why}"
    if lost := having("prevalence", "not_followed"):
        yield f"Too few cases of {named(lost)} were followed for long enough to give their outcomes."
    if incomplete := having("prevalence", "incomplete"):
        yield f"So many outcomes are missing for {named(incomplete)} that they could overturn the figures marked †."
    if one_class := [one for one in [*having("tpr", "undefined"), *having("fpr", "undefined")] if one not in absent]:
        yield f"TPR or FPR is undefined for {named(list(dict.fromkeys(one_class)))}: all had the same outcome."
    if whole.gives("prevalence") and review.settings.columns.treated:
        yield "Care changes the outcomes of those who get it, so judge the model on the cases that were untouched."
    yield from _blind_spots(review, whole)


def _blind_spots(review: Review, whole: TermFigures) -> Iterator[str]:
    metric, flag_is = harm_metric(whole), whole.cube.flag_is
    way, rows = smallest_harms(review.detectable.filter(version=whole.cube.version, segment=ALL), metric, flag_is)
    size_of = {review.who(Slice.of(row)): row["smallest"] for row in rows.iter_rows(named=True)}
    change = f"{way} in {METRICS[metric].label_for(flag_is)} that lasts three {review.calendar.length}s"
    if found := sorted((size, who) for who, size in size_of.items() if size is not None):
        extremes = " and ".join(
            f"{100 * size:.0f} points for {who}" for size, who in dict.fromkeys([found[0], found[-1]])
        )
        yield f"Silence is not safety. To open an alert four times in five, a {change} must be {extremes}."
    if blind := [who for who, size in size_of.items() if size is None]:
        yield f"No {change} would reliably open an alert for {first_few(blind)}."
