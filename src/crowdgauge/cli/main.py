"""The `crowdgauge` command. Each sub-command imports its machinery only when it runs."""

import logging
import os
import signal
import sys
from typing import Annotated

import typer

from crowdgauge.cli.count import count
from crowdgauge.cli.evaluate import evaluate
from crowdgauge.cli.inspect import inspect
from crowdgauge.cli.options import StrictCommand
from crowdgauge.cli.print import print_
from crowdgauge.cli.report import report
from crowdgauge.cli.serve import serve
from crowdgauge.cli.terminal import SayHandler, emit, say
from crowdgauge.cli.total import total
from crowdgauge.cli.train import build, cross_validate, train
from crowdgauge.cli.watch import watch
from crowdgauge.errors import CrowdgaugeError
from crowdgauge.version import __version__

# Rich tracebacks would print local variables, and with them camera passwords.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
_COUNTING = count, total, print_, watch, serve, report
for command in (*_COUNTING, inspect, train, evaluate, cross_validate, build):
    app.command(command.__name__.rstrip("_").replace("_", "-"), cls=StrictCommand)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        emit(f"crowdgauge {__version__}\n")
        raise typer.Exit


@app.callback()
def _crowdgauge(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """How many people, where they stand, how tightly they are packed and how they move."""


def main() -> None:
    # NumPy's small products gain nothing from threads, which would spin beside the network's.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A stop from a script or a service manager finishes files just as Ctrl-C does.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    log = logging.getLogger("crowdgauge")
    log.handlers, log.propagate = [SayHandler()], False
    log.setLevel(logging.INFO)
    try:
        # On Windows, Typer would expand `*`, `[1]` and `$$` in every argument, passwords too.
        app(windows_expand_args=False)
    except CrowdgaugeError as error:
        say(f"error: {error}")
        sys.exit(1)
    except OSError as error:
        say(f"error: {error.filename or 'writing the results'}: {error.strerror or error}")
        sys.exit(1)
