"""Known and planted problems."""

import json
import random
from contextlib import suppress
from functools import cache
from pathlib import Path

from gmpy2 import mpz

from rhomill.coordinator.database import read_database
from rhomill.coordinator.rho.campaign import RhoCampaign
from rhomill.coordinator.rho.status import rho_status
from rhomill.host.errors import BadInputError
from rhomill.host.numbers import Number
from rhomill.host.rho.curve import Affine, KoblitzCurve
from rhomill.host.rho.field import BinaryField
from rhomill.host.rho.job import CurveTable
from rhomill.rho.run import load_plan
from tests.commands import wait_until

DATA = Path(__file__).parents[1] / "data"
KNOWN = json.loads((DATA / "known_logs.json").read_text())["jobs"]

LONG = "koblitz-83-a0"  # 2^37 steps, so it does not finish here

plan_of = cache(load_plan)


@cache
def walk_of(name):
    return plan_of(name).walk()


def log_of(name):
    return int(KNOWN[name]["log"], 16)


def peek(path="run.db"):
    with suppress(BadInputError), read_database(Path(path)) as database, database.transaction():
        return rho_status(RhoCampaign(database), database.has_coordinator())


def wait_for(condition):
    return wait_until(lambda: (status := peek()) and condition(status) and status)


def random_point(curve, rng):
    """In a field of odd degree, the half-trace of c solves t² + t = c if anything does."""
    field = curve.field
    while True:
        x = mpz(rng.randrange(1, 1 << field.degree))
        c = x ^ curve.a ^ field.square(field.invert(x))
        t = mpz(0)
        for conjugate in field.conjugates(c)[::2]:
            t ^= conjugate
        if curve.contains(point := Affine(x, field.multiply(t, x))):
            return point


def planted(exponents, a, order, log, seed=0):
    """A problem in a subgroup of this prime order."""
    curve, rng = KoblitzCurve(BinaryField(exponents), a), random.Random(seed)
    cofactor = curve.count_points()
    while cofactor % order == 0:
        cofactor //= order
    base = None
    while base is None:
        base = curve.multiply(cofactor, random_point(curve, rng))
    points = [tuple(map(Number, point)) for point in (base, curve.multiply(log, base))]
    return CurveTable(tuple(exponents), Number(a), Number(1), Number(order), *points)


def write_job(table, path="job.toml"):
    Path(path).write_text(
        f'attack = "rho"\n[curve]\npolynomial = {list(table.polynomial)}\n'
        f'a = {table.a}\nb = {table.b}\norder = "{table.order}"\n'
        f"P = {[hex(c) for c in table.P]}\nQ = {[hex(c) for c in table.Q]}\n"
    )
    return path
