"""A job of each attack, with its answer, and the lies that a worker can tell about it."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import structs

from rhomill.host.audits import Audited
from rhomill.host.cube.units import Summed
from rhomill.host.ecm.units import Finished, Found, Sifted
from rhomill.host.rho.records import POINT
from rhomill.host.rho.units import Walked
from tests.commands import rhomill_json
from tests.cube.cases import KEY, report_of, write_job
from tests.ecm.cases import HARD, prime
from tests.rho.problems import log_of

ATTACKS = ["rho", "ecm", "cube"]
CUBE = {"rounds": 80, "key": KEY, "output_bits": 24, "sub_sums": True}
FACTOR = prime(42)


class Job(NamedTuple):
    served: str  # for `serve`
    words: list[str]  # for its own command
    answer: dict  # some fields of its JSON

    def is_right(self, output):
        result = json.loads(output.splitlines()[-1])
        return {field: result[field] for field in self.answer} == self.answer


@cache
def _cube_rows(dimension):
    """By the reference, or for a large cube by one undisturbed run."""
    keys = CUBE | {"cube": f"0-{dimension - 1}"}
    if dimension < 24:
        return report_of(**keys).rows
    return rhomill_json("cube", write_job("alone.toml", **keys), "--device", "cpu")["results"]


def job_of(attack, size=0):
    """Size 1 takes a core some seconds, and size 2 most of a minute."""
    if attack == "rho":
        name = ("koblitz-53-a0", "koblitz-89-a0", "koblitz-89-a1")[size]
        return Job(name, ["rho", name], {"log": str(log_of(name))})
    if attack == "cube":
        dimension = (23, 30, 35)[size]
        name = write_job(**CUBE | {"cube": f"0-{dimension - 1}"})
        return Job(name, ["cube", name], {"results": _cube_rows(dimension)})
    level = (18, 24, 29)[size]
    Path("job.toml").write_text(f'numbers = ["{FACTOR * HARD}"]\nto = {level}\n')
    answer = {"factors": [str(FACTOR)], "composites": [str(HARD)]}
    return Job("job.toml", ["factor", str(FACTOR * HARD), "--to", str(level)], answer)


def is_evidence(result):
    """Whether an audit can be made of it."""
    if isinstance(result, Finished):
        return len(result.witnesses) > 4 * len(result.void)
    return isinstance(result, Summed | Sifted) or (isinstance(result, Walked) and result.points)


def made_up(result, piece=None):
    """Wrong, but so that only doing the work again can tell. None hides the result."""
    match result:
        case Walked():
            points = np.frombuffer(result.points, POINT).copy()
            points["hash"] ^= points["seed"] | np.uint64(1)
            return structs.replace(result, points=points.tobytes())
        case Found():
            return None
        case Finished():
            return Finished(result.id, result.b2, bytes(len(result.witnesses)))
        case Sifted():
            return structs.replace(result, pieces={})
        case Summed():
            records = bytearray(result.records)
            records[4] ^= 3  # two sums, so that the count of ones still agrees
            return Summed(result.batch, result.number, bytes(records), piece.checksum(records))
        case Audited():
            return Audited(result.id, b"\x80")
    return result


class Liar:
    """An engine that spoils the results for which `lies` is true."""

    def __init__(self, engine, lies=lambda result: True):
        self._engine, self._lies, self._pieces = engine, lies, {}

    def __getattr__(self, name):
        return getattr(self._engine, name)

    def take(self, unit):
        self._pieces[getattr(unit, "batch", None), getattr(unit, "number", None)] = unit
        self._engine.take(unit)

    def work(self):
        return [*filter(None, map(self._spoil, self._engine.work()))]

    def _spoil(self, result):
        piece = self._pieces.get((result.batch, result.number)) if type(result) is Summed else None
        return made_up(result, piece) if self._lies(result) else result
