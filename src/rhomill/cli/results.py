"""The commands that read a database, while its campaign runs or afterwards."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from rhomill.cli import options
from rhomill.host.errors import BadInputError, Exit, RhomillError
from rhomill.output import amount, print_rows, to_json

_WRONG_POINTS_SHOWN = 10


def status(db: options.Database, json: options.Json = False) -> None:
    """Show where a campaign stands."""
    from rhomill.coordinator.database import read_database
    from rhomill.coordinator.rho.campaign import RhoCampaign
    from rhomill.coordinator.rho.status import rho_status
    from rhomill.display import status_fields, status_rows

    with read_database(db) as database, database.transaction():
        found = rho_status(RhoCampaign(database), database.has_coordinator())
    if json:
        print(to_json(status_fields(found)))
    else:
        print_rows(status_rows(found))


def verify(
    db: options.Database,
    time_limit: options.TimeLimit = 60,
    threads: options.Threads = None,
    seed: options.Seed = None,
    json: options.Json = False,
) -> None:
    """Check the answer, and retrace as many stored points as the time limit allows."""
    from msgspec import structs

    from rhomill.coordinator.database import read_database
    from rhomill.coordinator.rho.campaign import RhoCampaign
    from rhomill.launch import stop_requests
    from rhomill.verify import verify
    from rhomill.workers.devices.cpu import usable_cores

    with read_database(db) as database, stop_requests(time_limit) as should_stop:
        verdict = verify(RhoCampaign(database), threads or usable_cores(), seed, should_stop)
    if json:
        print(to_json(structs.asdict(verdict) | {"steps": str(verdict.steps)}))
    else:
        print(
            f"Retraced {verdict.verified + len(verdict.wrong):,} of {verdict.points:,} points "
            f"({amount(verdict.steps)} steps): {len(verdict.wrong):,} wrong."
            + " The logarithm is right."
            * bool(verdict.log_is_right)
        )
    if verdict.log_is_right is False:
        raise RhomillError(f"{db}: the stored logarithm is wrong.")
    if verdict.wrong:
        shown = ", ".join(map(str, verdict.wrong[:_WRONG_POINTS_SHOWN]))
        raise RhomillError(
            f"{db}: these points, counted from 0, are not their walks' ends: {shown}."
        )
    if verdict.points and not verdict.verified:
        print("No walk was short enough to finish. Raise --time-limit.", file=sys.stderr)
        raise typer.Exit(Exit.STOPPED)


def export(
    db: options.Database,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new file, in place of standard output.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Write out the stored points, as CSV or JSON."""
    from rhomill.coordinator.database import read_database
    from rhomill.coordinator.rho.campaign import RhoCampaign
    from rhomill.export import export_csv, export_json

    write = export_json if json else export_csv
    with read_database(db) as database:
        campaign = RhoCampaign(database)
        try:
            opened = out.open("x", encoding="utf-8") if out else nullcontext(sys.stdout)
        except OSError as error:
            raise BadInputError(f"{out}: {error.strerror}. Choose another --out.") from error
        with opened as file:
            write(campaign, file)
