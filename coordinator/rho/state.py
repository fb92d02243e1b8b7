"""A rho campaign's counts, and how its database begins."""

import secrets

from msgspec import Struct, structs

from rhomill.coordinator.database import Database
from rhomill.coordinator.rho import checkpoints, points
from rhomill.host.errors import BadInputError
from rhomill.host.numbers import Number
from rhomill.host.rho.job import RhoJob
from rhomill.host.rho.mixer import splitmix64
from rhomill.host.rho.odds import choose_threshold
from rhomill.host.rho.problem import Problem
from rhomill.host.rho.units import RhoSetup
from rhomill.host.rho.walk import Walk, WalkIdentity

_COUNTER_BITS = 40  # of a seed; those above are the database's prefix

# `unsaved` is the steps in a worker's walks in flight, less those in its last checkpoint.
_SCHEMA = """
CREATE TABLE rho_workers (
    worker INTEGER PRIMARY KEY REFERENCES workers,
    walks INTEGER NOT NULL DEFAULT 0,
    unsaved INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE rho_matches (
    id INTEGER PRIMARY KEY,
    one INTEGER NOT NULL,
    other INTEGER NOT NULL,
    outcome TEXT
);
CREATE INDEX rho_open_matches ON rho_matches (id) WHERE outcome IS NULL
"""


class State(Struct, forbid_unknown_fields=True):
    first_seed: int
    log: Number | None = None
    seeds: int = 0  # handed out so far
    steps: int = 0
    finished_steps: int = 0  # in the walks of the stored points
    repeats: int = 0
    cycles: int = 0
    exceptional: int = 0
    faulty: int = 0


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


def seed_prefix(seed: int | None) -> int:
    """A database's first seed, so that separate databases do not repeat each other's walks."""
    mixed = splitmix64(secrets.randbits(64) if seed is None else seed)
    return mixed >> _COUNTER_BITS << _COUNTER_BITS


def begin(database: Database, plan: Plan, seed: int | None) -> None:
    """Start the job in a new database, or make sure that an old one is this job's."""
    if database.is_new:
        log = plan.problem.direct_log
        assert log is None or plan.problem.is_log(log)
        state = State(seed_prefix(seed), None if log is None else Number(log))
        schema = ";".join([_SCHEMA, points.SCHEMA, checkpoints.SCHEMA])
        database.create(plan.name, plan.setup, state, schema)
    stored, ours = database.setup_of(RhoSetup), plan.setup
    if stored.curve != ours.curve:
        raise database.another_job()
    old, new = stored.identity, ours.identity
    if old and new and plan.threshold_is_chosen and old.threshold != new.threshold:
        raise BadInputError(
            f"{database.path} was made with threshold {old.threshold}, and the job now says "
            f"{new.threshold}. Change it back, or choose another --db."
        )
