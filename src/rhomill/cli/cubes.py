"""The command for cube sums and testers."""

import logging
import re
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rhomill.cli import options
from rhomill.host.errors import BadInputError, Exit
from rhomill.output import to_json

if TYPE_CHECKING:
    from rhomill.cube.run import Outcome

log = logging.getLogger(__name__)

_TESTS = (
    "sums, zero-sum, balance, sweep, constancy, linearity, neutrality, recover, claims, subcubes, "
    "degree or search"
)


def cube(
    job: options.Job,
    test: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"In place of the job's: {_TESTS}.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw a sweep, as PNG, SVG or PDF.")
    ] = None,
    redo: Annotated[
        list[str] | None, typer.Option(metavar="PIECE", help="One that `verify` names. Repeatable.")
    ] = None,
    device: options.Devices = None,
    threads: options.Threads = None,
    db: options.DatabaseOption = None,
    time_limit: options.TimeLimit = None,
    seed: options.Seed = None,
    bundle: options.Bundle = None,
    listen: options.Listen = None,
    share: options.Share = None,
    audit: options.Audit = None,
    page: options.Page = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print the table as CSV.")] = False,
    json: options.Json = False,
) -> None:
    """Sum or test cubes, on this machine or under mpirun. Run it again to resume."""
    from rhomill.cli.launching import launching
    from rhomill.cube.run import experiment_for, run_cube
    from rhomill.host.cube.job import CubeJob, Tester
    from rhomill.host.cube.planning import with_test
    from rhomill.host.jobs import load_job
    from rhomill.workers.devices.choice import choose

    name, loaded = load_job(job)
    if test is not None and isinstance(loaded, CubeJob):
        if (test := test.strip().lower()) not in [*Tester]:
            raise BadInputError(f"unknown test {test}. Use {_TESTS}.")
        name, loaded = f"{name}-{test}", with_test(loaded, Tester(test))
    experiment = experiment_for(job, name, loaded)
    if plot:
        from rhomill.cube.plot import check_plot, plot_sweep

        check_plot(plot, experiment.plan)
    pieces = [*map(_piece, redo or ())]
    with launching(
        partial(choose, device or [], threads, bundle, experiment.cipher.path),
        threads=threads,
        time_limit=time_limit,
        cluster=options.Cluster(listen, share, audit, page),
    ) as launch:
        outcome = run_cube(experiment, db, seed, launch, pieces)
    status = show(outcome, json, csv)
    if plot and outcome.finished:
        plot_sweep(plot, experiment.plan, outcome.report.rows)
    raise typer.Exit(status)


def show(outcome: "Outcome", json: bool, csv: bool = False) -> Exit:
    from rhomill.cube.display import print_report
    from rhomill.cube.export import write_csv

    finished, (rows, summary), fields = outcome
    if json:
        print(to_json(fields | {"summary": summary, "results": rows}))
    elif csv:
        write_csv(iter(rows), sys.stdout)
    else:
        print_report(rows)
    if message := summary if finished else "Stopped. Run the same command to resume.":
        log.info("%s", message)
    return Exit.DONE if finished else Exit.STOPPED


def _piece(word: str) -> tuple[int, int]:
    if not (parts := re.fullmatch(r"([0-9]{1,18}):([0-9]{1,18})", word.strip())):
        raise BadInputError(f"--redo {word}: a piece is BATCH:NUMBER, as `verify` prints it.")
    return int(parts[1]), int(parts[2])
