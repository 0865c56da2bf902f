"""The `fairdrift` command and its exit statuses."""

import gc
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from cyclopts import App, CycloptsError, Parameter

from ..schemas.errors import FairdriftError, InputError, safe_message
from . import alerts, history, inspect, monitor, packet, remedy, remove, setup

app = App(
    name="fairdrift",
    help="Monitor a binary risk model's fairness and drift, and learn why a figure moved.",
    version=lambda: version("fairdrift"),
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for order, command in enumerate(
    (
        setup.demo,
        setup.init,
        monitor.check,
        monitor.run,
        monitor.serve,
        inspect.explain,
        inspect.whatif,
        remedy.search,
        remedy.recalibrate,
        remedy.compare,
        packet.packet,
        inspect.export,
        history.restate,
        history.forget,
        remove.remove,
    )
):
    app.command(command, sort_key=order)
app.command(alerts.app)


def main(arguments: Sequence[str] | None = None) -> int:
    """0 done; 1 something failed; 2 bad settings or input; 3 an open alert reached `--fail-on`; 130 interrupted."""
    try:
        return app(arguments, exit_on_error=False) or 0
    except CycloptsError:
        return InputError.exit_status
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        print(
            "fairdrift: interrupted. Each file is whole, as it was or as new. Run it again to finish.", file=sys.stderr
        )
        return 130
    except (FairdriftError, OSError) as error:
        print(f"fairdrift: {safe_message(error)}", file=sys.stderr)
        return getattr(error, "exit_status", 1)


def start() -> int:
    """`main` as a process of its own, which can be tuned for one short run."""
    # The matrices are small and our own threads use the cores, so BLAS's threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many lasting objects, which the collector would walk again and again.
    gc.set_threshold(200_000)
    try:
        return main()
    finally:
        # What is left is about to go with the process, so the collector need not walk it at exit.
        gc.freeze()
        _flush()


def _flush() -> None:
    """A reader that has had enough, such as `head`, must not change the exit status."""
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
