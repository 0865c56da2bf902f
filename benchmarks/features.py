"""Each feature through the command, the flow and Python, on few rows and on many: `python -m benchmarks.features`.

Name some features to time only those. Each process runs once.
"""

import sys
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
import psycopg
from deltalake import write_deltalake

from tests.postgres import load, postgres_server

from .data import DataSet, Files, with_ids, world_of
from .processes import Process, Timing, ours, prefect_server
from .studies.common import print_table

SIZES = {"60,000 rows": 60_000, "6M rows": 6_000_000}
_HORIZON = 180
_INPUTS = {"columns": {"inputs": [f"x{number}" for number in range(8)]}}
_FOLLOWED = {"columns": {"follow_up_days": "days"}, "model": {"outcome_horizon_days": _HORIZON}}


def _with_every_column(rows: pl.DataFrame, month: int) -> dict[str, pl.DataFrame]:
    rng, size = np.random.default_rng(month), rows.height
    days = np.where(rows["died"], rng.uniform(0, _HORIZON, size), rng.exponential(5 * _HORIZON, size))
    hospital = pl.format("hospital {}", pl.Series(rng.integers(0, 8, size)))
    return {"scores": rows.with_columns(w=rng.lognormal(0, 0.5, size), days=days.round(), hospital=hospital)}


def _in_shadow(rows: pl.DataFrame, month: int) -> dict[str, pl.DataFrame]:
    old = with_ids(rows.gather_every(2), month).with_columns(version=pl.lit("old"))
    return {"scores": pl.concat([old, old.with_columns(pl.col("risk") ** 1.1, version=pl.lit("new"))])}


@dataclass(frozen=True)
class Feature:
    name: str
    sections: dict[str, Any] = field(default_factory=dict)
    files: Files = _with_every_column
    # For what is asked after a run: its arguments after the settings file, in the command and in Python.
    asked: tuple[str, str] | None = None


FEATURES = [
    Feature("plain"),
    Feature("delta", {"source": {"path": "delta"}}),
    Feature("postgres", {"source": {"url_env": "SCORES_URL", "table": "scores"}}),
    Feature("weights", {"columns": {"weight": "w"}}),
    Feature("segments", {"columns": {"segment": "hospital"}}),
    Feature("tiers", {"model": {"tiers": {"low": 0.1, "medium": 0.2, "high": 0.5}}}),
    Feature("inputs", _INPUTS),
    Feature("follow-up", _FOLLOWED),
    Feature("early", _FOLLOWED | {"model": _FOLLOWED["model"] | {"early_days": [30, 90]}}),
    Feature("search", _INPUTS, asked=("", "")),
    Feature("recalibrate", asked=("", "")),
    Feature("compare", {"columns": {"id": "id", "version": "version"}}, _in_shadow, ("new old", "'new', 'old'")),
    Feature("packet", asked=("--period 2024-Q4 --to {folder}/packet.html", "'2024-Q4'")),
]


def _fill_source(feature: Feature, data: DataSet, database: str) -> None:
    if feature.name == "delta" and not (data.folder / "delta").exists():
        for file in sorted(data.scores.iterdir()):
            write_deltalake(data.folder / "delta", pl.read_parquet(file).to_arrow(), mode="append")
    if feature.name == "postgres":
        types = {"scored_at": "timestamp", "risk": "float8", "died": "int2", **dict.fromkeys(data.world.groups, "text")}
        with psycopg.connect(database) as connection:
            connection.execute("drop table if exists scores")
            load(connection, "scores", pl.read_parquet(data.scores), **types)
            connection.execute("analyze scores")


def _interfaces(feature: Feature, rows: int, database: str, server: str) -> list[Timing | str]:
    data = DataSet(f"{feature.name}-{rows}", world_of(rows, 24), 6, feature.sections, feature.files)
    config = data.config()
    _fill_source(feature, data, database)
    folder = ours("delta", "postgres")
    variables = (("SCORES_URL", database), ("PREFECT_API_URL", server))

    def command(*words: object) -> Timing:
        return Process([folder / "fairdrift", *words], variables=variables).run()

    def python(call: str) -> Timing:
        return Process([folder / "python", "-c", f"import polars, fairdrift.pipeline as p; p.{call}"]).run()

    direct = command("run", "--direct", config)
    if feature.asked:
        words, arguments = feature.asked
        asked = command(feature.name, config, *words.format(folder=data.folder).split())
        return [asked, "", python(f"{feature.name}({str(config)!r}, {arguments})")]
    data.clear()
    flow = command("run", config)
    # `evaluate` takes a frame, whatever the source.
    in_python = (
        "" if "source" in feature.sections else python(f"evaluate(polars.read_parquet('{data.scores}'), '{config}')")
    )
    return [direct, flow, in_python]


def main() -> None:
    chosen = [feature for feature in FEATURES if feature.name in sys.argv or len(sys.argv) == 1]
    with postgres_server() as database, prefect_server() as server:
        for size, rows in SIZES.items():
            found = ([feature.name, *_interfaces(feature, rows, database, server)] for feature in chosen)
            print_table([size, "Command", "Flow", "Python"], list(found))


if __name__ == "__main__":
    main()
