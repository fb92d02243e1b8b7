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
from rhomill.output import print_rows, to_json

if TYPE_CHECKING:
    from rhomill.stored import Campaign

log = logging.getLogger(__name__)

_WRONG_SHOWN = 10


def status(dbs: options.Databases, json: options.Json = False) -> None:
    """Show where a campaign stands."""
    from rhomill.coordinator.database import read_database
    from rhomill.stored import campaign_in, status_of

    for i, db in enumerate(dbs):
        with read_database(db) as database, database.transaction():
            fields, rows = status_of(campaign_in(database))
        if json:
            print(to_json(fields))
        else:
            print(end="\n" * bool(i))
            print_rows(rows)


def verify(
    dbs: options.Databases,
    time_limit: options.TimeLimit = 60,
    threads: options.Threads = None,
    seed: options.Seed = None,
    cipher: options.Cipher = None,
    json: options.Json = False,
) -> None:
    """Check the answers, and do as much of the stored work again as the time limit allows."""
    from rhomill.launch import stop_requests
    from rhomill.stored import verdict_on
    from rhomill.workers.devices.cpu import usable_cores

    outcomes = {Exit.DONE}
    with _campaigns(dbs) as campaigns:
        for db, campaign in zip(dbs, campaigns, strict=True):
            with stop_requests(time_limit and time_limit / len(dbs)) as should_stop:
                verdict = verdict_on(campaign, cipher, threads or usable_cores(), seed, should_stop)
            print(to_json(verdict.fields()) if json else f"{db}: {verdict.summary()}")
            if verdict.wrong:
                shown = ", ".join(map(str, verdict.wrong[:_WRONG_SHOWN]))
                log.warning("%s: %s: %s.", db, verdict.WRONG, shown)
            if verdict.wrong or verdict.answer_is_wrong:
                outcomes.add(Exit.FAILED)
            elif verdict.samples and not verdict.verified:
                log.warning("%s: there was no time to finish any check. Raise --time-limit.", db)
                outcomes.add(Exit.STOPPED)
    raise typer.Exit(Exit.FAILED if Exit.FAILED in outcomes else max(outcomes))


def export(
    dbs: options.Databases,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new file, in place of standard output.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Write out rho's points or a cube's sums as CSV or JSON, or the answers of `factor`."""
    from rhomill.stored import exporter

    with _campaigns(dbs) as campaigns:
        write = exporter(campaigns, json)
        try:
            opened = out.open("x", encoding="utf-8") if out else nullcontext(sys.stdout)
        except OSError as error:
            raise BadInputError(f"{out}: {error.strerror}. Choose another --out.") from error
        with opened as file:
            write(file)


@contextmanager
def _campaigns(paths: list[Path]) -> Iterator[list["Campaign"]]:
    from rhomill.coordinator.database import read_database
    from rhomill.stored import campaign_in

    with ExitStack() as stack:
        yield [campaign_in(stack.enter_context(read_database(path))) for path in paths]
