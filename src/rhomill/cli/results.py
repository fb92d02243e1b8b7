"""The commands that read databases, while their campaigns run or afterwards."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rhomill.cli import options
from rhomill.host.errors import BadInputError, Exit
from rhomill.output import amount, counted, print_rows, to_json

if TYPE_CHECKING:
    from rhomill.coordinator.rho.campaign import RhoCampaign
    from rhomill.verify import Verdict

log = logging.getLogger(__name__)

_WRONG_POINTS_SHOWN = 10


def status(dbs: options.Databases, json: options.Json = False) -> None:
    """Show where a campaign stands."""
    from rhomill.coordinator.database import read_database
    from rhomill.coordinator.rho.campaign import RhoCampaign
    from rhomill.coordinator.rho.status import rho_status
    from rhomill.display import status_fields, status_rows

    for i, db in enumerate(dbs):
        with read_database(db) as database, database.transaction():
            found = rho_status(RhoCampaign(database), database.has_coordinator())
        if json:
            print(to_json(status_fields(found)))
        else:
            print(end="\n" * bool(i))
            print_rows(status_rows(found))


def verify(
    dbs: options.Databases,
    time_limit: options.TimeLimit = 60,
    threads: options.Threads = None,
    seed: options.Seed = None,
    json: options.Json = False,
) -> None:
    """Check the answer, and retrace as many stored points as the time limit allows."""
    from rhomill.launch import stop_requests
    from rhomill.verify import verify
    from rhomill.workers.devices.cpu import usable_cores

    outcomes = {Exit.DONE}
    with _campaigns(dbs) as campaigns:
        for db, campaign in zip(dbs, campaigns, strict=True):
            with stop_requests(time_limit and time_limit / len(dbs)) as should_stop:
                verdict = verify(campaign, threads or usable_cores(), seed, should_stop)
            outcomes.add(_report(db, verdict, json))
    raise typer.Exit(Exit.FAILED if Exit.FAILED in outcomes else max(outcomes))


def export(
    dbs: options.Databases,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new file, in place of standard output.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Write out the stored points, as CSV or JSON."""
    from rhomill.export import export_csv, export_json

    write = export_json if json else export_csv
    with _campaigns(dbs) as campaigns:
        if len({campaign.setup for campaign in campaigns}) > 1:
            raise BadInputError("these differ in job or threshold. Export each by itself.")
        try:
            opened = out.open("x", encoding="utf-8") if out else nullcontext(sys.stdout)
        except OSError as error:
            raise BadInputError(f"{out}: {error.strerror}. Choose another --out.") from error
        with opened as file:
            write(campaigns, file)


@contextmanager
def _campaigns(paths: list[Path]) -> Iterator[list["RhoCampaign"]]:
    from rhomill.coordinator.database import read_database
    from rhomill.coordinator.rho.campaign import RhoCampaign

    with ExitStack() as stack:
        yield [RhoCampaign(stack.enter_context(read_database(path))) for path in paths]


def _report(db: Path, verdict: "Verdict", json: bool) -> Exit:
    from msgspec import structs

    if json:
        print(to_json(structs.asdict(verdict) | {"steps": str(verdict.steps)}))
    else:
        print(
            f"{db}: retraced {verdict.verified + len(verdict.wrong):,} of "
            f"{counted(verdict.points, 'point')} ({amount(verdict.steps)} steps), "
            f"{len(verdict.wrong):,} wrong."
            + {True: " The logarithm is right.", False: " The logarithm is WRONG.", None: ""}[
                verdict.log_is_right
            ]
        )
    if verdict.wrong:
        shown = ", ".join(map(str, verdict.wrong[:_WRONG_POINTS_SHOWN]))
        log.warning("%s: these points, counted from 0, are not their walks' ends: %s.", db, shown)
    if verdict.wrong or verdict.log_is_right is False:
        return Exit.FAILED
    if verdict.points and not verdict.verified:
        log.warning("%s: there was no time to finish any walk. Raise --time-limit.", db)
        return Exit.STOPPED
    return Exit.DONE
