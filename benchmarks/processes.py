"""Timing whole processes, and the environments and the server that they run with."""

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

from .data import WORK

ROOT = Path(__file__).parent.parent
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


class Process(NamedTuple):
    command: list[object]
    # Not timed.
    before: Callable[[], object] = lambda: None
    variables: tuple[tuple[str, str], ...] = ()

    def run(self) -> Timing:
        self.before()
        launch = [sys.executable, "-c", _LAUNCH, *map(str, self.command)]
        done = subprocess.run(launch, env=ENVIRONMENT | dict(self.variables), capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{self.command} failed:\n{done.stderr[-2000:]}")
        seconds, kilobytes = map(float, done.stdout.split())
        return Timing(seconds, kilobytes / 1024)


def timed(*processes: Process, runs: int = 5) -> list[Timing]:
    """Each one's median. They take turns, so that a slow spell of the machine falls on all alike."""
    rounds = [[process.run() for process in processes] for _ in range(runs)]
    return [Timing(*map(median, zip(*own, strict=True))) for own in zip(*rounds, strict=True)]


@cache
def ours(*extras: str) -> Path:
    """The folder of commands of an install with only these extras, and no test tools."""
    options = "--quiet --frozen --no-dev --no-editable --compile-bytecode --reinstall-package fairdrift"
    folder = WORK / "-".join(["fairdrift", *extras])
    command = ["uv", "sync", *options.split(), *(f"--extra={extra}" for extra in extras)]
    subprocess.run(command, cwd=ROOT, env=ENVIRONMENT | {"UV_PROJECT_ENVIRONMENT": str(folder)}, check=True)
    return folder / "bin"


def python_with(name: str, packages: list[str]) -> Path:
    """The interpreter of an environment with only these packages."""
    folder = WORK / "peers" / name
    if not folder.exists():
        subprocess.run(["uv", "venv", "--quiet", "--python", "3.11", folder], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", folder, *packages], check=True)
    return folder / "bin" / "python"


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
