"""How far a feed of events is taken as complete: `python -m benchmarks.studies.late_entry [runs]`."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl
from fairdrift.pipeline import evaluate
from fairdrift.pipeline.read.feed_end import feed_end
from scipy.special import expit

from .common import print_table

START, HORIZON = date(2023, 1, 1), 30
SETTINGS: dict[str, Any] = {
    "name": "late",
    "outcomes": {"path": "-", "event_time": "event"},
    "columns": {"time": "time", "score": "risk", "id": "id", "groups": ["sex"]},
    "model": {"threshold": 0.3, "outcome_horizon_days": HORIZON},
    "periods": {"baseline": [START, date(2023, 6, 30)]},
}
# From the days since the start, and from each event's day and a random share, to a multiple or a number of days.
ByDay = Callable[[np.ndarray], np.ndarray]
Lag = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _steady(day: np.ndarray) -> np.ndarray:
    return np.ones(day.size)


def up_to(days: int, prompt: float = 0) -> Lag:
    """Evenly from 0 to so many days, but for the share that is entered at once."""
    return lambda _, chance: np.floor((chance - prompt).clip(0) / (1 - prompt) * (days + 1))


AT_ONCE = up_to(0)


@dataclass(frozen=True)
class Feed:
    """Scores from January 2023 on. A quarter of the cases have an event within 30 days, entered after a lag."""

    lag: Lag = AT_ONCE
    cases_a_month: int = 2000
    volume: ByDay = _steady
    # What the risk is multiplied by, on the event's day.
    risk: ByDay = _steady
    days: int = 600

    def rows(self, seed: int = 0) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The scores, and every event with the day when it was `entered`."""
        random, days = np.random.default_rng(seed), np.arange(self.days)
        day = np.repeat(days, random.poisson(self.volume(days) * self.cases_a_month / 30.4))
        risk, event = expit(random.normal(-1.3, 1.1, day.size)), day + random.integers(1, HORIZON, day.size)
        entered = event + self.lag(event, random.random(day.size)).astype(int)
        has_event = random.random(day.size) < risk * self.risk(event)
        time, event, entered = (np.datetime64(START) + one for one in (day, event, entered))
        ids = np.arange(day.size)
        scores = pl.DataFrame({"id": ids, "time": time, "risk": risk, "sex": random.choice(["F", "M"], day.size)})
        return scores, pl.DataFrame({"id": ids, "event": event, "entered": entered}).filter(has_event)

    def run(self, as_of: date, seed: int = 0, **outcomes: Any) -> dict[str, pl.DataFrame]:
        scores, events = self.rows(seed)
        settings = SETTINGS | {"outcomes": SETTINGS["outcomes"] | outcomes}
        return evaluate(scores, settings, as_of, events.filter(pl.col("entered") < as_of).drop("entered"))

    def wait(self, as_of: date, seed: int) -> tuple[int, float]:
        """The days that are not taken as complete, and the share of events missing in the 30 days before them."""
        scores, events = self.rows(seed)
        is_in = pl.col("entered") < as_of
        until = feed_end([(scores, events.filter(is_in))], HORIZON, as_of, None).complete_until
        last_month = events.filter(pl.col("event").is_between(until - timedelta(days=30), until, "left"))
        return (as_of - until).days, last_month.select((~is_in).mean()).item() or 0


def falls_to(share: float, day: int = 425) -> ByDay:
    """By default on 1 March 2024."""
    return lambda days: np.where(days >= day, share, 1)


def _weekdays(day: np.ndarray) -> np.ndarray:
    return np.where((day - 1) % 7 < 5, 1, 0.2)


def _seasons(day: np.ndarray) -> np.ndarray:
    return 1 + 0.2 * np.cos(2 * np.pi * (day - 20) / 365)


FEEDS = {
    "At once": Feed(),
    "At once, 15 events a month": Feed(cases_a_month=60),
    "At once, quiet weekends": Feed(volume=_weekdays, risk=_weekdays),
    "At once, seasons of ±20%": Feed(risk=_seasons),
    "At once, cases fall by 10% a month": Feed(cases_a_month=8000, volume=lambda day: 0.9 ** (day / 30)),
    "Each Monday": Feed(lambda day, _: (1 - day) % 7),
    "0 to 14 days": Feed(up_to(14)),
    "0 to 60 days": Feed(up_to(60)),
    "0 to 60 days, 5,000 events a month": Feed(up_to(60), 20_000),
    "0 to 60 days, 50 events a month": Feed(up_to(60), 200),
    "0 to 60 days, 15 events a month": Feed(up_to(60), 60),
    "0 to 60 days, quiet weekends": Feed(up_to(60), volume=_weekdays, risk=_weekdays),
    "0 to 60 days, cases grow by 10% a month": Feed(up_to(60), 400, lambda day: 1.1 ** (day / 30)),
    "0 to 60 days, cases fall by 10% a month": Feed(up_to(60), 8000, lambda day: 0.9 ** (day / 30)),
    "0 to 120 days": Feed(up_to(120)),
    "0 to 180 days": Feed(up_to(180)),
    "Exponential, with a mean of 20 days": Feed(lambda _, chance: -20 * np.log1p(-chance)),
    "Half at once, the rest 0 to 60 days": Feed(up_to(60, prompt=0.5)),
    "70% at once, the rest 0 to 60 days": Feed(up_to(60, prompt=0.7)),
    "30% at once, the rest after 45 days": Feed(lambda _, chance: 45 * (chance > 0.3)),
}


def _day(seed: int) -> date:
    return date(2024, 2, 1) + timedelta(days=seed * 37 % 200)


def _alerts(tables: dict[str, pl.DataFrame]) -> int:
    return tables["alerts"].filter(pl.col("topic").is_in(["change", "outcomes_stalled"])).height


def _found_after(feed: Feed) -> int | str:
    """In days from the fall, with a run every fortnight."""
    for days in range(31, 250, 14):
        if feed.run(date(2024, 3, 1) + timedelta(days=days))["alerts"].filter(topic="change").height:
            return days
    return "never"


def main(runs: int) -> None:
    rows = []
    for name, feed in FEEDS.items():
        waits, missing = np.transpose([feed.wait(_day(seed), seed) for seed in range(runs)])
        rows.append((name, f"{np.median(waits):.0f}", f"{waits.max():.0f}", f"{missing.mean():.1%}"))
    print_table(["Events are entered", "Days held back, median", "Most", "Missing in the last 30 days kept"], rows)

    rows, late = [], FEEDS["0 to 60 days"]
    for name, through in {"By default": lambda _: None, "Through the latest event": lambda day: day}.items():
        each = [late.run(_day(seed), seed, complete_through=through(_day(seed))) for seed in range(runs // 2)]
        shown = [one["metrics"].filter(metric="prevalence", span="period", subgroup="(all)") for one in each]
        latest = np.mean([one.drop_nulls("value").sort("period")["value"][-1] for one in shown])
        rows.append((name, f"{latest:.1%}", f"{sum(_alerts(one) > 0 for one in each)} of {len(each)}"))
    print(f"Entry after 0 to 60 days. The true prevalence is {late.rows()[0]['risk'].mean():.1%}.")
    print_table(["Taken as complete", "Latest prevalence", "Runs with an alert"], rows)

    lags = (AT_ONCE, up_to(60))
    rows = [
        (f"{1 - share:.0%}", *(_found_after(Feed(lag, risk=falls_to(share), days=700)) for lag in lags))
        for share in (0.7, 0.55, 0.3)
    ]
    print_table(["A true fall of", "Days until it is found, entered at once", "Entered after 0 to 60 days"], rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20)
