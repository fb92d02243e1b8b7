"""The command line. Commands import what they need when they run, so that help is instant."""

import logging
import os
import signal
import sys

import typer

from rhomill.cli import campaigns, hardware, results
from rhomill.host.errors import Exit, RhomillError
from rhomill.output import ConsoleHandler, console

app = typer.Typer(
    help="Pollard rho for elliptic-curve logarithms, on CPUs and GPUs.",
    epilog="Exit status: 0 done, 1 failed, 2 bad input, 3 stopped and resumable.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for panel, commands in {
    "Campaigns": (campaigns.rho, campaigns.serve, campaigns.work, campaigns.jobs),
    "Results": (results.status, results.verify, results.export),
    "Hardware": (hardware.devices, hardware.selftest, hardware.bench, hardware.prebuild),
}.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)


def main() -> None:
    # NumPy would start a thread for each core, for linear algebra that nothing here does.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logger = logging.getLogger("rhomill")
    logger.addHandler(ConsoleHandler())
    logger.setLevel(logging.INFO)
    # Outside a campaign there is nothing to save, but the status is the same.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(Exit.STOPPED))
    try:
        app()
    except (RhomillError, OSError) as error:
        console.print(f"error: {error}", style="red")
        sys.exit(error.status if isinstance(error, RhomillError) else Exit.FAILED)
