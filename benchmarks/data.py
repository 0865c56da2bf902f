"""The benchmarks' inputs, simulated once and kept under `benchmarks/.work`."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl
from fairdrift.pipeline.simulate.world import Change, World
from scipy.special import logit

from .studies.common import settings_for

WORK = Path(__file__).parent / ".work"
EVEN = {f"level {k}": (0.1, 0.04 * k - 0.2) for k in range(10)}


def to_toml(settings: dict[str, Any]) -> str:
    """Each top-level key on one line, with inline tables."""

    def value(item: Any) -> str:
        if isinstance(item, dict):
            return (
                "{"
                + ", ".join(f"{json.dumps(key)} = {value(inner)}" for key, inner in item.items() if inner is not None)
                + "}"
            )
        return f"[{', '.join(map(value, item))}]" if isinstance(item, list | tuple) else json.dumps(item, default=str)

    return "".join(f"{key} = {value(item)}\n" for key, item in settings.items())


def world_of(rows: int, periods: int, **more: Any) -> World:
    """Eleven subgroups, in one of which the scores break near the end."""
    return World(
        rows // periods,
        periods,
        changes=[Change("scores_moved", periods - 3, where={"race": "Black"})],
        seed=7,
        **more,
    )


def _database(files: list[Path], path: Path) -> None:
    with duckdb.connect(path) as connection:
        connection.execute("set enable_progress_bar = false").read_parquet(list(map(str, files))).create("scores")


def _daily(files: list[Path], folder: Path, kind: str = "parquet") -> None:
    folder.mkdir(exist_ok=True)
    for file in files:
        for (day,), rows in pl.read_parquet(file).group_by(day=pl.col("scored_at").dt.date()):
            getattr(rows, f"write_{kind}")(folder / f"{day}.{kind}")


def _tenfold(files: list[Path], folder: Path) -> None:
    """Each copy lacks other rows, since a run refuses a file that is saved twice."""
    folder.mkdir(exist_ok=True)
    for file, copy in product(files, range(10)):
        pl.read_parquet(file).slice(copy).write_parquet(folder / f"{file.stem}-{copy}.parquet")


def _with_inputs(rows: pl.DataFrame, names: list[str], seed: int) -> pl.DataFrame:
    """Each goes with the score. Every fourth is a category, and the rest are numbers."""
    rng, log_odds = np.random.default_rng(seed), logit(rows["risk"].to_numpy())
    levels = pl.Series(["low", "fair", "high", "highest"])
    for number, name in enumerate(names, 1):
        values = 0.4 * log_odds + rng.normal(size=rows.height)
        column = pl.Series(50 + 10 * values) if number % 4 else levels.gather(np.digitize(values, [-1.5, -0.5, 0.5]))
        rows = rows.with_columns(column.alias(name))
    return rows


def with_ids(rows: pl.DataFrame, period: int) -> pl.DataFrame:
    return rows.with_columns(id=pl.format("case-{}", (pl.int_range(pl.len()) + period * 10**8).hash()))


def _with_labels_apart(rows: pl.DataFrame, period: int) -> dict[str, pl.DataFrame]:
    rows = with_ids(rows, period)
    return {"scores": rows.drop("died"), "outcomes": rows.select("id", "died").sample(fraction=1, shuffle=True)}


def _repeated(rows: pl.DataFrame, period: int) -> dict[str, pl.DataFrame]:
    """A tenth of the cases, each scored ten times, and a feed of their events."""
    cases, time = with_ids(rows.gather_every(10), period), pl.col("scored_at")
    hourly = [cases.with_columns(time + timedelta(hours=n), pl.col("risk") ** (1.5 - n / 18)) for n in range(10)]
    onsets = cases.filter(died=1).select("id", onset=time + timedelta(hours=12))
    return {"scores": pl.concat(hourly).drop("died"), "outcomes": onsets}


# From a period's rows and its number to its files, by folder.
Files = Callable[[pl.DataFrame, int], dict[str, pl.DataFrame]]
_FORMS = {
    "scores.duckdb": _database,
    "scores.parquet": lambda files, path: pl.scan_parquet(files).sink_parquet(path),
    "scores.csv": lambda files, path: pl.scan_parquet(files).sink_csv(path),
    "daily": _daily,
    "daily-text": partial(_daily, kind="csv"),
    "tenfold": _tenfold,
}


@dataclass(frozen=True)
class DataSet:
    name: str
    world: World
    baseline: int = 6
    sections: dict[str, Any] = field(default_factory=dict)
    files: Files = lambda rows, period: {"scores": rows}

    @property
    def folder(self) -> Path:
        return WORK / self.name

    @property
    def scores(self) -> Path:
        return self.folder / "scores"

    def write(self) -> None:
        if (self.folder / "done").exists():
            return
        for number, rows in enumerate(self.world.by_period()):
            rows = _with_inputs(rows, self.sections.get("columns", {}).get("inputs", []), number)
            for name, file in self.files(rows, number).items():
                (self.folder / name).mkdir(parents=True, exist_ok=True)
                file.write_parquet(self.folder / name / f"{number:03}.parquet")
        (self.folder / "done").touch()

    def config(self, name: str = "simulated", **sections: Any) -> Path:
        """A settings file, with no earlier output or state."""
        self.write()
        self.clear()
        settings = settings_for(
            self.world,
            self.baseline,
            **{"name": name, "source": {"path": "scores"}, **self.sections, **sections},
        )
        path = self.folder / f"{name}.toml"
        path.write_text(to_toml(settings))
        return path

    def clear(self) -> None:
        for name in ("monitoring", "monitoring-state"):
            shutil.rmtree(self.folder / name, ignore_errors=True)

    def saved_as(self, form: str) -> Path:
        """The same rows as one of `_FORMS`, or as they were written."""
        self.write()
        if not (path := self.folder / form).exists():
            _FORMS[form](sorted(self.scores.iterdir()), draft := path.with_name(f"draft-{form}"))
            draft.rename(path)
        return path


SMALL = DataSet("1.2M", world_of(1_200_000, 12))
MEDIUM = DataSet("12M", world_of(12_000_000, 12))
TENTH = DataSet("4.8M", world_of(4_800_000, 24))
LARGE = DataSet("48M", world_of(48_000_000, 24))
WEEKLY = DataSet("weekly", world_of(1_560_000, 156, length="week"), 26)
WIDE = DataSet(
    "wide",
    World(20_000, 60, date(2020, 1, 1), groups={f"a{k}": EVEN for k in range(8)}, seed=7),
    sections={"columns": {"intersections": [["a0", "a1"], ["a2", "a3"]]}},
)
MANY_SUBGROUPS = DataSet(
    "many-subgroups",
    World(20_000, 156, length="week", groups={"ward": {f"ward {k}": (0.002, 0.0) for k in range(500)}}, seed=7),
    26,
)
_JOIN = {"columns": {"id": "id", "outcome": None}, "outcomes": {"path": "outcomes", "label": "died"}}
_REPEATS = {
    "columns": {"id": "id", "outcome": None},
    "model": {"outcome_horizon_days": 3},
    "repeats": {"keep": "highest"},
    "outcomes": {"path": "outcomes", "event_time": "onset"},
}
_TENFOLD = (2_400_000, 24_000_000)
JOINED = [DataSet(f"joined-{rows}", world_of(rows, 24), 6, _JOIN, _with_labels_apart) for rows in _TENFOLD]
REPEATED = [DataSet(f"repeated-{rows}", world_of(rows, 24), 6, _REPEATS, _repeated) for rows in _TENFOLD]
DAILY_TEXT = DataSet("daily-text", world_of(224_000, 32, length="week"), 8, _JOIN, _with_labels_apart)
WITH_INPUTS = {
    count: DataSet(f"{count}-inputs", SMALL.world, sections={"columns": {"inputs": [f"x{k}" for k in range(count)]}})
    for count in (11, 50, 200)
}
MEDIUM_WITH_INPUTS = DataSet("12M-50-inputs", MEDIUM.world, sections=WITH_INPUTS[50].sections)
