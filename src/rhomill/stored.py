"""Reads a database of any attack, for `status`, `verify` and `export`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TextIO, TypeAlias

from rhomill.coordinator.cube.campaign import CubeCampaign
from rhomill.coordinator.database import Database
from rhomill.coordinator.ecm.campaign import EcmCampaign
from rhomill.coordinator.ecm.status import ecm_status
from rhomill.coordinator.rho.campaign import RhoCampaign
from rhomill.coordinator.rho.status import rho_status
from rhomill.cube import display as cube_display
from rhomill.cube import export as cube_export
from rhomill.cube import verify as cube_verify
from rhomill.display import Rows
from rhomill.ecm import display as ecm_display
from rhomill.ecm import verify as ecm_verify
from rhomill.ecm.export import export_answers
from rhomill.host.cube.job import CubePlan
from rhomill.host.ecm.job import EcmJob
from rhomill.host.errors import BadInputError
from rhomill.rho import display as rho_display
from rhomill.rho import export as rho_export
from rhomill.rho import verify as rho_verify

Campaign: TypeAlias = RhoCampaign | EcmCampaign | CubeCampaign


def campaign_in(database: Database) -> Campaign:
    match database.setup:
        case EcmJob():
            return EcmCampaign(database)
        case CubePlan():
            return CubeCampaign(database)
    return RhoCampaign(database)


def status_of(campaign: Campaign) -> tuple[dict[str, object], Rows]:
    running = campaign.database.has_coordinator()
    match campaign:
        case EcmCampaign():
            factoring = ecm_status(campaign, running)
            return ecm_display.status_fields(factoring), ecm_display.status_rows(factoring)
        case CubeCampaign():
            fields = cube_display.status_fields(campaign, running)
            return fields, cube_display.status_rows(campaign, running)
    walking = rho_status(campaign, running)
    return rho_display.status_fields(walking), rho_display.status_rows(walking)


def verdict_on(
    campaign: Campaign,
    cipher: Path | None,
    threads: int,
    seed: int | None,
    should_stop: Callable[[], bool],
) -> rho_verify.Verdict | ecm_verify.Verdict | cube_verify.Verdict:
    match campaign:
        case EcmCampaign():
            return ecm_verify.verify(campaign, seed, should_stop)
        case CubeCampaign():
            return cube_verify.verify(campaign, cipher, threads, seed, should_stop)
    return rho_verify.verify(campaign, threads, seed, should_stop)


def exporter(campaigns: list[Campaign], json: bool) -> Callable[[TextIO], None]:
    """Factorisations go together, and so do the points of one job."""
    factoring = [campaign for campaign in campaigns if isinstance(campaign, EcmCampaign)]
    walking = [campaign for campaign in campaigns if isinstance(campaign, RhoCampaign)]
    if factoring == campaigns:
        return partial(export_answers, factoring, json=json)
    if walking == campaigns and len({campaign.setup for campaign in walking}) == 1:
        return partial(rho_export.export_json if json else rho_export.export_csv, walking)
    if len(campaigns) == 1 and isinstance(only := campaigns[0], CubeCampaign):
        return partial(cube_export.export_json if json else cube_export.export_csv, only)
    raise BadInputError("these differ in job, threshold or keys. Export each by itself.")
