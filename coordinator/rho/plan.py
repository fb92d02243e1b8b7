"""Checks a rho job, and begins its database."""

import secrets

from msgspec import Struct, structs

from rhomill.coordinator.database import Database
from rhomill.coordinator.rho import checkpoints, index, matches, points, seeds
from rhomill.coordinator.rho.state import State
from rhomill.host.errors import BadInputError
from rhomill.host.numbers import Number
from rhomill.host.rho.job import RhoJob
from rhomill.host.rho.mixer import splitmix64
from rhomill.host.rho.odds import choose_threshold
from rhomill.host.rho.problem import Problem
from rhomill.host.rho.units import RhoSetup
from rhomill.host.rho.walk import Walk, WalkIdentity

# `unsaved` is the steps in a worker's walks in flight, less those in its last checkpoint.
# `borrowed` is the saved walks that it was lent, less the points that it has sent for them.
# A source is a database whose first `points` have been merged, the last of them being `last`.
_SCHEMA = """
CREATE TABLE rho_workers (
    worker INTEGER PRIMARY KEY REFERENCES workers,
    walks INTEGER NOT NULL DEFAULT 0,
    unsaved INTEGER NOT NULL DEFAULT 0,
    borrowed INTEGER NOT NULL DEFAULT 0,
    steps INTEGER NOT NULL DEFAULT 0,
    points INTEGER NOT NULL DEFAULT 0,
    finished_steps INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE rho_sources (id INTEGER PRIMARY KEY, points INTEGER NOT NULL, last BLOB NOT NULL)
"""


class Plan(Struct, frozen=True):
    """A job that has passed every check that needs no database."""

    name: str
    problem: Problem
    setup: RhoSetup
    threshold_is_chosen: bool  # by the user, so a database with another is a mistake

    def walk(self) -> Walk:
        if not self.setup.identity:
            raise BadInputError(f"{self.name} is solved directly, so it has no walk and no kernel.")
        return self.setup.walk(self.problem)


def plan_job(name: str, job: RhoJob) -> Plan:
    problem = Problem(job.curve)
    problem.check_group()
    identity = None
    if problem.direct_log is None:
        identity = WalkIdentity(choose_threshold(problem, job.walk.threshold))
    curve = structs.replace(job.curve, polynomial=problem.field.exponents)
    return Plan(name, problem, RhoSetup(curve, identity), job.walk.threshold is not None)


def first_seed(seed: int | None) -> int:
    """Seeds count up from a random one, so that separate databases do not share a walk."""
    return splitmix64(secrets.randbits(64) if seed is None else seed)


def create(database: Database, name: str, setup: RhoSetup, state: State) -> None:
    tables = (points, index, seeds, matches, checkpoints)
    database.create(name, setup, state, ";".join([_SCHEMA, *(table.SCHEMA for table in tables)]))


def begin(database: Database, plan: Plan, seed: int | None) -> None:
    """Start the job in a new database, or make sure that an old one is this job's."""
    if database.is_new:
        log = plan.problem.direct_log
        assert log is None or plan.problem.is_log(log)
        state = State(first_seed(seed), None if log is None else Number(log))
        create(database, plan.name, plan.setup, state)
    stored, ours = database.setup_of(RhoSetup), plan.setup
    if stored.curve != ours.curve:
        raise database.another_job()
    old, new = stored.identity, ours.identity
    if old and new and plan.threshold_is_chosen and old.threshold != new.threshold:
        raise BadInputError(
            f"{database.path} was made with threshold {old.threshold}, and the job now says "
            f"{new.threshold}. Change it back, or choose another --db."
        )
