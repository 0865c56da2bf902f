"""Many models, the worst first: their standings, which the report shares, and a row for each in a terminal."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from ...schemas.names import ALL, KINDS, SEVERITIES
from ..cube.slices import Slice
from .passage import NOTHING, Passage, counted, first_few
from .summary import Summary

_WORST_FIRST = SEVERITIES[::-1]


@dataclass(frozen=True)
class Standing:
    summary: Summary

    @property
    def counts(self) -> list[int]:
        """Its unresolved alerts by severity, the gravest first."""
        severities = Counter(alert["severity"] for alert in self.summary.alerts)
        return [severities[severity] for severity in _WORST_FIRST]

    @property
    def worst(self) -> str:
        """The heading of its worst alert, with the slice."""
        if not self.summary.alerts:
            return ""
        alert = self.summary.alerts[0]
        one = Slice.of(alert)
        whom = "" if one == Slice(ALL, ALL) else f": {self.summary.names.in_text(str(one))}"
        return KINDS[alert["kind"]] + whom + " (acknowledged)" * (alert["state"] == "acknowledged")

    @property
    def latest(self) -> date:
        """The latest period that has data."""
        return max(version.latest_period for version in self.summary.versions)


def worst_first(summaries: Sequence[Summary]) -> list[Standing]:
    return sorted(map(Standing, summaries), key=lambda one: ([-count for count in one.counts], one.summary.model))


def fleet_table(summaries: Sequence[Summary], failed: Sequence[str]) -> Passage:
    """Those that `failed` come first, since nothing is known of them."""
    header = ["Model", *(severity.capitalize() for severity in _WORST_FIRST), "Final through", "Worst open alert"]
    rows = [[name, *[NOTHING] * (len(header) - 2), "not published: the run failed"] for name in sorted(failed)]
    for standing in worst_first(summaries):
        summary = standing.summary
        final = summary.run["last_final_period"]
        through = summary.calendar.name(final) if final and summary.inputs.outcomes else NOTHING
        since = f", opened in {summary.calendar.name(summary.alerts[0]['opened_period'])}" if summary.alerts else ""
        rows.append([summary.model, *map(str, standing.counts), through, standing.worst + since])
    alerted = sum(bool(summary.alerts) for summary in summaries)
    title = f"{counted(len(rows), 'model')}: {alerted or 'none'} with open alerts"
    return Passage(f"{title}, {len(failed)} failed" if failed else title, [], header, rows)


def shared_notices(by_model: Sequence[tuple[str, Sequence[str]]]) -> Iterator[str]:
    """Each notice once, after the models that it is about."""
    models_of: Mapping[str, list[str]] = {notice: [] for _, notices in by_model for notice in notices}
    for model, notices in by_model:
        for notice in notices:
            models_of[notice].append(model)
    return (f"{first_few(models)}: {notice}" for notice, models in models_of.items())
