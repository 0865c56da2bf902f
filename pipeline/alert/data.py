"""`data` alerts: a feed that is late, thin or invalid, and subgroups or outcomes that come and go."""

import json
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from statistics import median

import numpy as np

from ..cube.cube import EVERYONE, Cube
from ..cube.ledger import PeriodLedger
from ..stats.arrays import NEGATIVE, POSITIVE, UNKNOWN, Array, normalised
from ..stats.sample import total
from .record import Alert, episodes

# Each rule needs this many standard errors as well as its size, so that small counts do not trip it.
_SURE = 4
_THIN = 0.5
_SIZEABLE_SHARE, _SIZEABLE_CASES = 0.02, 20
_COVERAGE_DROP = 0.1
_EXPECTED_CASES = 10
_LONG_AGO = 12


def feed_alerts(ledger: PeriodLedger) -> Iterator[Alert]:
    """Of the model as a whole, so that a version's retirement is no collapse."""
    calendar, name, latest = ledger.calendar, ledger.settings.name, ledger.calendar.latest_complete(ledger.as_of)
    complete = ledger.complete
    for episode in episodes((period, period, ledger.is_invalid(period)) for period in complete):
        stretch = calendar.stretch(episode.bad[0], episode.bad[-1])
        rows = sum(ledger.rows[period] for period in episode.bad)
        message = (
            f"Too many rows are invalid in {stretch}, so no figure uses them. "
            f"Of {rows:,} rows: {ledger.faults(list(episode.bad))}"
        )
        yield Alert(name, "data", "invalid_rows", message, **episode.dates())
    if complete and ledger.is_invalid(None):
        message = f"Too many rows belong to no period. Of {ledger.total:,} rows: {ledger.faults([None])}"
        yield Alert(name, "data", "undated_rows", message, complete[-1], complete[0], complete[-1])
    yield from _volume_alerts(ledger, latest)
    waiting = [period for period in complete if ledger.outcomes_until < ledger.due(period) <= ledger.as_of]
    source = ledger.settings.outcomes
    if source and waiting and (ledger.as_of - ledger.outcomes_until).days > source.stalled_after_days:
        noticed = max(ledger.due(waiting[0]), ledger.outcomes_until + timedelta(days=source.stalled_after_days + 1))
        reach = (
            f"is complete only through {ledger.outcomes_until - timedelta(days=1)}"
            if ledger.outcomes_until.year > 1
            else "has no events"
        )
        message = f"The outcome feed {reach}, so outcomes from {calendar.name(waiting[0])} on stay pending."
        yield Alert(
            name,
            "data",
            "outcomes_stalled",
            message,
            calendar.latest_complete(noticed),
            waiting[0],
            waiting[-1],
        )


def _volume_alerts(ledger: PeriodLedger, latest: date) -> Iterator[Alert]:
    calendar, settings = ledger.calendar, ledger.settings
    first, last = settings.periods.baseline or (
        ledger.periods[0],
        calendar.start(calendar.index(ledger.periods[0]) + 3),
    )
    usual = median([ledger.rows[period] for period in ledger.periods if calendar.floor(first) <= period <= last] or [0])
    grace = timedelta(days=settings.alerts.late_after_days)

    def judge(period: date) -> tuple[date, date, bool | None]:
        rows, late = ledger.rows.get(period, 0), calendar.end(period) + grace
        if not rows:
            # Where a period usually has a handful of rows, an empty one is chance.
            chance = 0 < usual < 5 and period < ledger.periods[-1]
            return period, calendar.latest_complete(late), True if late <= ledger.as_of and not chance else None
        return period, period, period > last and rows < _THIN * usual and usual - rows > _SURE * usual**0.5

    start = calendar.index(max(first, ledger.periods[0]))
    for episode in episodes(judge(calendar.start(index)) for index in range(start, calendar.index(latest) + 1)):
        empty, thin = ([period for period in episode.bad if (period in ledger.rows) == has] for has in (False, True))
        sentences = []
        if thin:
            fewest = min(ledger.rows[period] for period in thin)
            sentences.append(
                f"Volume fell to as few as {fewest:,} rows a period in "
                f"{calendar.stretch(thin[0], thin[-1])}, from a usual {usual:,.0f}."
            )
        if empty:
            stretch = calendar.stretch(empty[0], empty[-1])
            every = calendar.index(empty[-1]) - calendar.index(empty[0]) < len(empty)
            sentences.append(f"No rows have arrived for {stretch if every else f'{len(empty)} periods in {stretch}'}.")
            if len(empty) > _LONG_AGO and empty[-1] == latest:
                sentences.append("To study old data, set `--as-of` to a day just after it ends.")
        yield Alert(settings.name, "data", "volume", " ".join(sentences), **episode.dates())


class SliceChecks:
    """The rules that look inside one version's periods."""

    def __init__(self, cube: Cube) -> None:
        self.cube, self.line = cube, cube.timeline
        self.base = list(self.line.baseline)
        self.hidden = cube.gate.withholds([(position,) for position in range(len(self.line.starts))], outcomes=True)
        sides = {None: ("tp", "fp", "fn", "tn"), "flagged": ("fn", "tn"), "unflagged": ("tp", "fp")}[cube.unseen]
        unknown = {None: ("fu", "uu"), "flagged": ("uu",), "unflagged": ("fu",)}[cube.unseen]
        self.seen = total(cube.periods.confusion, sides)
        self.could_be_seen = self.seen + total(cube.periods.confusion, unknown)
        self.usual_coverage = self.seen[EVERYONE, self.base].sum() / self.could_be_seen[EVERYONE, self.base].sum()
        z = _shortfall(
            self.seen[EVERYONE],
            self.could_be_seen[EVERYONE],
            *(c[EVERYONE, self.base].sum() for c in (self.seen, self.could_be_seen)),
        )
        self.newly_unseen = np.array([side != cube.unseen for side in cube.unseen_by_period])
        self.coverage_fell = (
            ((z >= _SURE) | self.newly_unseen) & self.line.after & self.line.final & self.line.baseline_final
        )

    @property
    def trusted(self) -> Array:
        """Periods whose outcomes can be tested: the few that arrive of a broken feed are no fair sample."""
        coverage = self.seen[EVERYONE] / self.could_be_seen[EVERYONE]
        return ~(self.coverage_fell & (self.newly_unseen | ~(coverage >= 0.8 * self.usual_coverage)))

    def alerts(self) -> Iterator[Alert]:
        if self.base:
            yield from self._subgroups()
            yield from self._coverage()
            yield from self._classes()
        elif self.line.baseline_ended:
            yield from self._without_baseline()

    def _without_baseline(self) -> Iterator[Alert]:
        """A version that came after the baseline, for as long as it is in use."""
        cube, line = self.cube, self.line
        used = {line.starts[position] for position in line.window(line.after)}
        for episode in episodes((p, p, None if line.ledger.is_invalid(p) else p in used) for p in line.ledger.complete):
            message = (
                f"Version {cube.version} has no valid rows in the baseline, so no change in it can be detected. "
                f"Give it its own `baseline` under [versions.{json.dumps(cube.version, ensure_ascii=False)}]."
                if cube.settings.columns.version
                else "The baseline has no valid rows, so no change can be detected. Choose another `periods.baseline`."
            )
            yield Alert(cube.settings.name, "data", "no_baseline", message, version=cube.version, **episode.dates())

    def _alerts(
        self, topic: str, row: int, bad: Array, judged: Array, outcomes: bool, tell: Callable[[str, int], str]
    ) -> Iterator[Alert]:
        cube, line = self.cube, self.line
        positions = line.window(judged & line.complete & ~line.external & (line.final | (not outcomes)))
        starts = [line.starts[position] for position in positions]
        when = [line.calendar.latest_complete(line.ledger.due(start)) if outcomes else start for start in starts]
        for episode in episodes(zip(starts, when, bad[list(positions)].tolist(), strict=True)):
            message = tell(line.calendar.stretch(episode.bad[0], episode.bad[-1]), line.starts.index(episode.bad[-1]))
            yield Alert(
                cube.settings.name,
                "data",
                topic,
                message,
                version=cube.version,
                **cube.slices[row]._asdict(),
                **episode.dates(),
            )

    def _subgroups(self) -> Iterator[Alert]:
        cube, cases = self.cube, self.cube.periods.cases
        in_base = cases[:, self.base].sum(1, keepdims=True)
        before, now = in_base / in_base[EVERYONE], cases / cases[EVERYONE]
        new = (
            (now >= _SIZEABLE_SHARE)
            & (before < now / 10)
            & (np.minimum(cases, now * in_base[EVERYONE]) >= _SIZEABLE_CASES)
        )
        gone = (before >= _SIZEABLE_SHARE) & (now < before / 10) & (before * cases[EVERYONE] >= _SIZEABLE_CASES)
        for name in cube.settings.columns.groups:
            for row in cube.slices.attributes[name].tolist():
                judged = self.line.after & cube.counted[row] & cube.counted[row, self.base].all()
                one = cube.slices[row]
                for topic, bad, message in (
                    (
                        "new_subgroup",
                        new,
                        (
                            "{} has a sizeable share of the cases in {}, but the "
                            "baseline has few or none to compare it with."
                        ),
                    ),
                    (
                        "vanished_subgroup",
                        gone,
                        "{} had a sizeable share of the baseline's cases, but has few or none in {}.",
                    ),
                ):
                    if bad[row].any():
                        yield from self._alerts(
                            topic,
                            row,
                            bad[row],
                            judged,
                            False,
                            lambda stretch, _, m=message, o=one: m.format(o, stretch),
                        )

    def _coverage(self) -> Iterator[Alert]:
        cube, line = self.cube, self.line
        coverage, after = self.seen / self.could_be_seen, line.after & line.baseline_final
        z = np.zeros(coverage.shape)
        for name in cube.settings.columns.groups:
            rows = cube.slices.attributes[name]
            own = self.seen[rows], self.could_be_seen[rows]
            z[rows] = _shortfall(*own, *(counts.sum(0) - counts for counts in own))
        # A gap in one subgroup shows in those that overlap it, so each period names only its clearest.
        clearest = (z >= _SURE) & (z == z.max(0))

        def known(row: int, position: int) -> str:
            return "fewer" if self.hidden[row, position] else f"{np.nan_to_num(coverage[row, position]):.0%}"

        for row in np.flatnonzero(clearest.any(1)).tolist():
            judged = (
                (self.could_be_seen[row] > 0) & (clearest[row] | (z[row] < _SURE / 2)) & (line.after | line.in_baseline)
            )

            def lagging(stretch: str, position: int, row: int = row) -> str:
                return (
                    f"In {stretch}, {known(row, position)} of the cases with {cube.slices[row]} have an "
                    "outcome, less than of the others, so their figures may not be comparable."
                )

            yield from self._alerts("outcome_coverage", row, clearest[row], judged, True, lagging)

        def fell(stretch: str, position: int) -> str:
            return (
                f"In {stretch}, {known(EVERYONE, position)} of the cases have an "
                f"outcome, against {self.usual_coverage:.0%} in the baseline."
            )

        yield from self._alerts(
            "outcome_coverage",
            EVERYONE,
            self.coverage_fell,
            after & ~(clearest.any(0) & self.trusted),
            True,
            fell,
        )

    def _classes(self) -> Iterator[Alert]:
        cube, classes = self.cube, self.cube.periods.classes
        usual, known = normalised(classes[:, self.base, :UNKNOWN].sum(1)), classes[..., :UNKNOWN].sum(-1)
        rows = [
            EVERYONE,
            *(row for name in cube.settings.columns.groups for row in cube.slices.attributes[name].tolist()),
        ]
        for kind, name in ((POSITIVE, "positives"), (NEGATIVE, "negatives")):
            absent, expected = classes[..., kind] == 0, known * usual[:, kind, None]
            for row in rows:
                # A class that nearly everyone lacks is told once.
                scarce = classes[EVERYONE, :, kind] < expected[EVERYONE] / 4
                bad = absent[row] & (expected[row] >= _EXPECTED_CASES) & (~scarce | (row == EVERYONE))
                judged = self.line.after & self.line.baseline_final & self.trusted & (bad | ~absent[row])

                def tell(stretch: str, _: int, name: str = name, row: int = row) -> str:
                    return (
                        f"There are no {name} for {cube.slices[row]} in {stretch}, so some "
                        "figures are undefined. Check how outcomes are recorded."
                    )

                if bad.any():
                    yield from self._alerts(f"no_{name}", row, bad, judged, True, tell)


def _shortfall(seen: Array, cases: Array, others_seen: Array, others: Array) -> Array:
    """The z of a coverage below another's, where it is lower by enough to matter."""
    gap, pooled = others_seen / others - seen / cases, (seen + others_seen + 1) / (cases + others + 2)
    # The correction for continuity keeps one or two missing outcomes from counting among few cases.
    z = (gap - 2 / cases) / np.sqrt(pooled * (1 - pooled) * (1 / cases + 1 / others))
    return np.where(gap >= _COVERAGE_DROP, z, 0)
