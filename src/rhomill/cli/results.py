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
    from rhomill.coordinator.database import Database
    from rhomill.coordinator.ecm.campaign import EcmCampaign
    from rhomill.coordinator.rho.campaign import RhoCampaign

log = logging.getLogger(__name__)

_WRONG_SHOWN = 10


def status(dbs: options.Databases, json: options.Json = False) -> None:
    """Show where a campaign stands."""
    from rhomill.coordinator.database import read_database
    from rhomill.coordinator.ecm.campaign import EcmCampaign
    from rhomill.coordinator.ecm.status import ecm_status
    from rhomill.coordinator.rho.status import rho_status
    from rhomill.ecm import display as ecm
    from rhomill.rho import display as rho

    for i, db in enumerate(dbs):
        with read_database(db) as database, database.transaction():
            campaign, running = _campaign(database), database.has_coordinator()
            if isinstance(campaign, EcmCampaign):
                factoring = ecm_status(campaign, running)
                fields, rows = ecm.status_fields(factoring), ecm.status_rows(factoring)
            else:
                walking = rho_status(campaign, running)
                fields, rows = rho.status_fields(walking), rho.status_rows(walking)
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
    json: options.Json = False,
) -> None:
    """Check the answers, and do as much of the stored work again as the time limit allows."""
    from rhomill.coordinator.ecm.campaign import EcmCampaign
    from rhomill.ecm import verify as ecm
    from rhomill.launch import stop_requests
    from rhomill.rho import verify as rho
    from rhomill.workers.devices.cpu import usable_cores

    outcomes = {Exit.DONE}
    with _campaigns(dbs) as campaigns:
        for db, campaign in zip(dbs, campaigns, strict=True):
            with stop_requests(time_limit and time_limit / len(dbs)) as should_stop:
                verdict = (
                    ecm.verify(campaign, seed, should_stop)
                    if isinstance(campaign, EcmCampaign)
                    else rho.verify(campaign, threads or usable_cores(), seed, should_stop)
                )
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
    """Write out rho's points as CSV or JSON, or the answers that `factor` has so far."""
    from rhomill.coordinator.ecm.campaign import EcmCampaign
    from rhomill.ecm.export import export_answers
    from rhomill.rho.export import export_csv, export_json

    with _campaigns(dbs) as campaigns:
        factoring = [campaign for campaign in campaigns if isinstance(campaign, EcmCampaign)]
        walking = [campaign for campaign in campaigns if not isinstance(campaign, EcmCampaign)]
        if walking and len({campaign.setup for campaign in campaigns}) > 1:
            raise BadInputError("these differ in job or threshold. Export each by itself.")
        try:
            opened = out.open("x", encoding="utf-8") if out else nullcontext(sys.stdout)
        except OSError as error:
            raise BadInputError(f"{out}: {error.strerror}. Choose another --out.") from error
        with opened as file:
            if walking:
                (export_json if json else export_csv)(walking, file)
            export_answers(factoring, file, json)


def _campaign(database: "Database") -> "RhoCampaign | EcmCampaign":
    from rhomill.coordinator.ecm.campaign import EcmCampaign
    from rhomill.coordinator.rho.campaign import RhoCampaign
    from rhomill.host.ecm.job import EcmJob

    return EcmCampaign(database) if isinstance(database.setup, EcmJob) else RhoCampaign(database)


@contextmanager
def _campaigns(paths: list[Path]) -> Iterator[list["RhoCampaign | EcmCampaign"]]:
    from rhomill.coordinator.database import read_database

    with ExitStack() as stack:
        yield [_campaign(stack.enter_context(read_database(path))) for path in paths]
