"""Whole-process times against the peers and against reading the data: `python -m benchmarks.speed`.

fairdrift and each peer run in their own environments, which uv makes under `benchmarks/.work`. Name
some of `peers`, `inputs`, `scale`, `wide`, `joins` and `commands` to run only those parts.
"""

import sys
import time

from fairdrift.pipeline import stages
from fairdrift.pipeline.simulate.world import World

from .data import (
    DAILY_TEXT,
    EVEN,
    JOINED,
    LARGE,
    MANY_SUBGROUPS,
    MEDIUM,
    MEDIUM_WITH_INPUTS,
    REPEATED,
    SMALL,
    TENTH,
    WEEKLY,
    WIDE,
    WITH_INPUTS,
    DataSet,
)
from .processes import ROOT, Process, Timing, ours, prefect_server, python_with, timed
from .studies.common import counted, print_table, settings_for

PEERS = {
    "aequitas": ["aequitas==1.1.0"],
    "seismometer": ["seismometer==0.5.0"],
    "nannyml": ["nannyml==0.13.1", "statsmodels"],
    "evidently": ["evidently==0.7.23", "pandas<3"],
    "fairlearn": ["fairlearn==0.15.0"],
}
SLOW_PEERS = ("evidently", "fairlearn")


def peer(name: str, data: DataSet, job: str = "") -> Process:
    python = python_with(name, [*PEERS[name], "pyarrow"]) if name in PEERS else ours() / "python"
    return Process([python, ROOT / "benchmarks" / "peers.py", job or name, data.scores])


def whole_run(data: DataSet, form: str = "scores") -> Process:
    config = data.config(form, source={"path": data.saved_as(form).name})
    return Process([ours() / "fairdrift", "run", "--direct", "--full", config], data.clear)


def ratio(one: Timing, other: Timing) -> str:
    return f"{one.seconds / other.seconds:.1f}x"


def peers() -> None:
    fastest, *others = PEERS
    columns = []
    for data in (SMALL, MEDIUM):
        own, *theirs = timed(whole_run(data), peer(fastest, data))
        theirs += [None if data is MEDIUM and name in SLOW_PEERS else peer(name, data).run() for name in others]
        columns.append([[own, ""], *([timing, ratio(timing, own)] if timing else ["not run", ""] for timing in theirs)])
    names = ["fairdrift", *(packages[0].replace("==", " ") for packages in PEERS.values())]
    rows = [[name, *small, *medium] for name, small, medium in zip(names, *columns, strict=True)]
    print_table(["", "1.2M rows", "Ratio", "12M rows", "Ratio"], rows)


def inputs() -> None:
    few, *more = WITH_INPUTS.values()
    none, own, theirs = timed(whole_run(SMALL), whole_run(few), peer("nannyml", few, "nannyml_inputs"))
    slower = peer("evidently", few, "evidently_inputs").run()
    rows = [
        ["NannyML's univariate drift, 11 inputs", theirs, f"{ratio(theirs, own)} fairdrift's"],
        ["Evidently's, 11 inputs", slower, f"{ratio(slower, own)} fairdrift's"],
        ["No inputs", none, ""],
    ]
    for count, timing in zip(WITH_INPUTS, [own, *timed(*map(whole_run, more), runs=1)], strict=True):
        rows.append([f"{count} inputs", timing, f"{(timing.seconds - none.seconds) / count:.3f} s an input"])
    rows.append(["50 inputs on 12M rows", whole_run(MEDIUM_WITH_INPUTS).run(), ""])
    print_table(["1.2M rows", "Time and memory", "Ratio"], rows)


def scale() -> None:
    run, last = whole_run(LARGE), max(LARGE.scores.iterdir())

    def all_but_one_month() -> None:
        aside = last.rename(LARGE.folder / last.name)
        try:
            run.run()
        finally:
            aside.rename(last)

    one_more = Process([word for word in run.command if word != "--full"], all_but_one_month)
    bare, full, added, database, single, tenth = timed(
        peer("bare_duckdb", LARGE),
        run,
        one_more,
        whole_run(LARGE, "scores.duckdb"),
        whole_run(LARGE, "scores.parquet"),
        whole_run(TENTH),
    )
    daily, tenfold = timed(whole_run(LARGE, "daily"), whole_run(LARGE, "tenfold"), runs=1)

    def against_whole(timing: Timing) -> list[object]:
        memory = timing.megabytes / full.megabytes
        return [timing, f"{ratio(timing, full)} the whole run's time, {memory:.1f}x its memory"]

    print_table(
        ["48M rows in 24 files", "Time and memory", "Ratio"],
        [
            ["Bare DuckDB `GROUP BY`", bare, ""],
            ["Whole run", full, f"{ratio(full, bare)} the bare query"],
            ["Adding one month", added, f"{ratio(added, bare)} the bare query"],
            ["From a DuckDB table", *against_whole(database)],
            ["From one file", *against_whole(single)],
            ["From 731 daily files", *against_whole(daily)],
            ["A tenth of the rows", *against_whole(tenth)],
            ["Ten times the rows, in 240 files", *against_whole(tenfold)],
        ],
    )


def equal_risk(estimator: str) -> str:
    """In this process, since it is a stage of a run."""
    world = World(20_000, 24, groups={f"a{k}": EVEN for k in range(4)})
    assembled = counted(world, settings_for(world, 6, adjustment={"estimator": estimator}))
    start = time.perf_counter()
    stages.measure(assembled)
    return f"{time.perf_counter() - start:.2f} s"


def wide() -> None:
    slices, weekly, text = timed(whole_run(WIDE), whole_run(WEEKLY), whole_run(SMALL, "scores.csv"))
    fleet = [SMALL.config(f"model-{number}") for number in range(20)]
    twenty = Process([ours() / "fairdrift", "run", "--direct", *fleet], SMALL.clear)
    print_table(
        ["Shape", "Time and memory"],
        [
            ["281 slices over 60 months, 1.2M rows", slices],
            ["500 subgroups over 156 weeks, 3.1M rows", whole_run(MANY_SUBGROUPS).run()],
            ["All metrics, gaps and curves of 41 slices over 24 months", equal_risk("threshold_risk")],
            ["The same by `density_ratio`", equal_risk("density_ratio")],
            ["156 weekly periods, 1.6M rows", weekly],
            ["1.2M rows in a CSV file", text],
            ["224 daily CSV files with a join, 224,000 rows", whole_run(DAILY_TEXT, "daily-text").run()],
            ["20 models of 1.2M rows, in one command", twenty.run()],
        ],
    )


def joins() -> None:
    rows = []
    for name, both in (("Each row joined to a label", JOINED), ("Ten scores a case, and a feed of events", REPEATED)):
        small, large = timed(*map(whole_run, both), runs=1)
        rows.append([name, small, large, ratio(large, small)])
    print_table(["By a random text id", "2.4M rows", "24M rows", "Ratio"], rows)


def commands() -> None:
    direct = whole_run(SMALL)
    command, config = direct.command[0], direct.command[-1]
    flow = Process([command, "run", "--full", config], SMALL.clear)
    with prefect_server() as url:
        alone, served = timed(direct, flow._replace(variables=(("PREFECT_API_URL", url),)))
    frame = f"polars.read_parquet({str(SMALL.scores)!r})"
    program = f"import polars, fairdrift.pipeline as p; p.evaluate({frame}, {str(config)!r})"
    others = {
        "`run`, on Prefect's temporary server": flow,
        "`evaluate`, with Python's start and the read": Process([ours() / "python", "-c", program]),
        "`--help`": Process([command, "--help"]),
        **{f"`{words}`": Process([command, *words.split(), config]) for words in ("explain", "whatif", "alerts list")},
    }
    rows = [
        ["`run --direct`", alone],
        ["`run`, against a running Prefect server", f"{served}; {served.seconds - alone.seconds:.1f} s more"],
        *zip(others, timed(*others.values()), strict=True),
    ]
    print_table(["On 1.2M rows", "Time and memory"], rows)


if __name__ == "__main__":
    for part in (peers, inputs, scale, wide, joins, commands):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
