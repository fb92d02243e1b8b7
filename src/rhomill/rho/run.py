"""Runs a rho job."""

from pathlib import Path

from rhomill.coordinator.rho.campaign import RhoCampaign
from rhomill.coordinator.rho.plan import Plan, begin, plan_job
from rhomill.coordinator.rho.status import RhoStatus, rho_status
from rhomill.host.errors import BadInputError, naming
from rhomill.host.jobs import Job, load_job
from rhomill.host.rho.job import RhoJob
from rhomill.launch import Launch
from rhomill.rho.display import introduce, view_of


def load_plan(argument: str) -> Plan:
    return plan_for(argument, *load_job(argument))


def plan_for(argument: str, name: str, job: Job) -> Plan:
    with naming(argument):
        if not isinstance(job, RhoJob):
            raise BadInputError("this is not a rho job. `rhomill serve` runs any job.")
        return plan_job(name, job)


def run_rho(plan: Plan, path: Path | None, seed: int | None, launch: Launch) -> RhoStatus:
    with launch.opened(path or Path(f"{plan.name}.db")) as site:
        begin(site.database, plan, seed)
        campaign = RhoCampaign(site.database)
        if not campaign.finished:
            introduce(campaign)
            launch.coordinate(site, campaign, view_of(campaign))
        return rho_status(campaign, running=False)
