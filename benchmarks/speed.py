"""Whole-process times against the peers and against reading the data: `python -m benchmarks.speed`.

fairdrift and each peer run in their own environments, which uv makes under `benchmarks/.work`. Name
some of `peers`, `scale`, `wide` and `commands` to run only those parts.
"""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple

from fairdrift.pipeline.simulate import World

from .data import EVEN, JOINED, LARGE, MEDIUM, SMALL, TENTH, WEEKLY, WIDE, WORK, DataSet
from .studies.common import counted, print_table, settings_for

ROOT = Path(__file__).parent.parent
PEERS = {
    "aequitas": ["aequitas==1.1.0"],
    "seismometer": ["seismometer==0.5.0"],
    "nannyml": ["nannyml==0.13.1", "statsmodels"],
    "evidently": ["evidently==0.7.23", "pandas<3"],
    "fairlearn": ["fairlearn==0.15.0"],
}
SLOW_PEERS = ("evidently", "fairlearn")
ENVIRONMENT = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"} | {
    "DO_NOT_TRACK": "1",
    "NML_DISABLE_USAGE_LOGGING": "1",
    "EVIDENTLY_DISABLE_TELEMETRY": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_HOME": str(WORK / "prefect"),
}
# Started from a small process, since a child's peak memory starts at its parent's.
_LAUNCH = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


class Timing(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def timed(
    command: list[object], before: Callable[[], object] = lambda: None, runs: int = 3, **variables: str
) -> Timing:
    """The median of `runs` processes."""
    results = []
    for _ in range(runs):
        before()
        done = subprocess.run(
            [sys.executable, "-c", _LAUNCH, *map(str, command)],
            env=ENVIRONMENT | variables,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise SystemExit(f"{command} failed:\n{done.stderr[-2000:]}")
        results.append([float(word) for word in done.stdout.split()])
    return Timing(median(seconds for seconds, _ in results), median(peak for _, peak in results) / 1024)


@cache
def ours() -> Path:
    """The folder of commands of an install with no extras and no test tools."""
    command = [
        "uv",
        "sync",
        "--quiet",
        "--frozen",
        "--no-dev",
        "--no-editable",
        "--compile-bytecode",
        "--reinstall-package",
        "fairdrift",
    ]
    subprocess.run(command, cwd=ROOT, env=ENVIRONMENT | {"UV_PROJECT_ENVIRONMENT": str(WORK / "fairdrift")}, check=True)
    return WORK / "fairdrift" / "bin"


def peer(name: str, data: DataSet) -> Timing:
    folder = WORK / "peers" / name
    if name in PEERS and not folder.exists():
        subprocess.run(["uv", "venv", "--quiet", "--python", "3.11", folder], check=True)
        subprocess.run(
            [
                "uv",
                "pip",
                "install",
                "--quiet",
                "--compile-bytecode",
                "--python",
                folder,
                *PEERS[name],
                "pyarrow",
            ],
            check=True,
        )
    python = folder / "bin" / "python" if name in PEERS else ours() / "python"
    return timed(
        [python, ROOT / "benchmarks" / "peers.py", name, data.scores],
        runs=3 if name in ("aequitas", "bare_duckdb") else 1,
    )


def whole_run(data: DataSet, runs: int = 3, **sections: object) -> Timing:
    return timed([ours() / "fairdrift", "run", "--direct", "--full", data.config(**sections)], data.clear, runs)


def peers() -> None:
    own = [whole_run(data) for data in (SMALL, MEDIUM)]
    rows = [["fairdrift", own[0], "", own[1], ""]]
    for name, (release, *_) in PEERS.items():
        found = [None if data is MEDIUM and name in SLOW_PEERS else peer(name, data) for data in (SMALL, MEDIUM)]
        cells = [
            [theirs, f"{theirs.seconds / mine.seconds:.1f}x"] if theirs else ["not run", ""]
            for theirs, mine in zip(found, own, strict=True)
        ]
        rows.append([release.replace("==", " "), *cells[0], *cells[1]])
    print_table(["", "1.2M rows", "Ratio", "12M rows", "Ratio"], rows)


def scale() -> None:
    full, tenth, bare = whole_run(LARGE), whole_run(TENTH), peer("bare_duckdb", LARGE)
    command, last = [ours() / "fairdrift", "run", "--direct", LARGE.config()], max(LARGE.scores.iterdir())

    def all_but_one_month() -> None:
        LARGE.clear()
        aside = last.rename(LARGE.folder / last.name)
        try:
            timed(command, runs=1)
        finally:
            aside.rename(last)

    added = timed(command, all_but_one_month)
    database = whole_run(LARGE, source={"path": LARGE.database().name})
    print_table(
        ["48M rows in 24 files", "Time and memory", "Ratio"],
        [
            ["Bare DuckDB `GROUP BY`", bare, ""],
            ["Whole run", full, f"{full.seconds / bare.seconds:.1f}x the bare query"],
            ["Adding one month", added, f"{added.seconds / bare.seconds:.1f}x the bare query"],
            ["From a DuckDB table", database, f"{database.seconds / full.seconds:.1f}x Parquet"],
            [
                "A tenth of the rows",
                tenth,
                (
                    f"ten times the rows take {full.seconds / tenth.seconds:.1f}x the "
                    f"time, {full.megabytes / tenth.megabytes:.1f}x the memory"
                ),
            ],
        ],
    )


def equal_risk(estimator: str) -> str:
    """In this process, since it is a stage of a run."""
    world = World(20_000, 24, groups={f"a{k}": EVEN for k in range(4)})
    analysis = counted(world, settings_for(world, 6, adjustment={"estimator": estimator}))
    start = time.perf_counter()
    analysis.measure()
    return f"{time.perf_counter() - start:.2f} s"


def wide() -> None:
    fleet = [SMALL.config(f"model-{number}") for number in range(20)]
    print_table(
        ["Shape", "Time and memory"],
        [
            ["281 slices over 60 months, 1.2M rows", whole_run(WIDE)],
            ["All metrics, gaps and curves of 41 slices over 24 months", equal_risk("threshold_risk")],
            ["The same by `density_ratio`", equal_risk("density_ratio")],
            ["156 weekly periods, 1.6M rows", whole_run(WEEKLY)],
            ["50M rows joined to 50M labels", whole_run(JOINED, 1)],
            [
                "20 models of 1.2M rows, in one command",
                timed([ours() / "fairdrift", "run", "--direct", *fleet], SMALL.clear, 1),
            ],
        ],
    )


@contextmanager
def prefect_server() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shutil.rmtree(WORK / "prefect", ignore_errors=True)
    command = [ours() / "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(120):
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/api/health"):
                    break
                time.sleep(1)
            yield f"http://127.0.0.1:{port}/api"
        finally:
            server.terminate()


def commands() -> None:
    direct, command, config = whole_run(SMALL), ours() / "fairdrift", SMALL.config()
    with prefect_server() as url:
        flow = timed([command, "run", "--full", config], SMALL.clear, 5, PREFECT_API_URL=url)
    rows = [
        ["`run --direct`", direct],
        ["`run`, against a running Prefect server", f"{flow}; {flow.seconds - direct.seconds:.1f} s more"],
    ]
    rows.append(["`run`, on Prefect's temporary server", timed([command, "run", "--full", config], SMALL.clear)])
    program = (
        "import polars, fairdrift.pipeline as p; "
        f"p.evaluate(polars.read_parquet({str(SMALL.scores)!r}), {str(config)!r})"
    )
    rows.append(["`evaluate`, with Python's start and the read", timed([ours() / "python", "-c", program])])
    rows.append(["`--help`", timed([command, "--help"], runs=5)])
    rows += [
        [f"`{words}`", timed([command, *words.split(), config], runs=5)]
        for words in ("explain", "whatif", "alerts list")
    ]
    print_table(["On 1.2M rows", "Time and memory"], rows)


if __name__ == "__main__":
    for part in (peers, scale, wide, commands):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
