"""The command line. Commands import what they need when they run, so that help is instant."""

import logging
import os
import signal
import sys

import typer

from rhomill.cli import campaigns, factoring, hardware, results
from rhomill.host.errors import Exit, RhomillError
from rhomill.output import ConsoleHandler, print_error

app = typer.Typer(
    help="Elliptic-curve logarithms by Pollard rho, and factoring by ECM, on CPUs and GPUs.",
    epilog="Exit status: 0 done, 1 failed, 2 bad input, 3 stopped and resumable.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command(rich_help_panel="Factoring", context_settings=factoring.PASS_UNKNOWN)(factoring.factor)
app.command(
    rich_help_panel="Factoring", context_settings=factoring.PASS_UNKNOWN, add_help_option=False
)(factoring.ecm)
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
        print_error(error)
        sys.exit(error.status if isinstance(error, RhomillError) else Exit.FAILED)


def ecm_main() -> None:
    sys.argv.insert(1, "ecm")
    main()
