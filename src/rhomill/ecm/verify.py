"""Checks a factoring database: every answer, and as many curves as there is time to run again."""

from collections.abc import Callable
from math import prod

from gmpy2 import mpz
from msgspec import Struct, structs

from rhomill.coordinator.ecm.campaign import EcmCampaign
from rhomill.coordinator.ecm.composites import Parts
from rhomill.coordinator.ecm.units import UnitRow
from rhomill.host.ecm.chains import spans
from rhomill.host.ecm.family import Family
from rhomill.host.ecm.peeling import is_prime
from rhomill.host.ecm.reference import FoundError, montgomery_curve
from rhomill.output import counted
from rhomill.shuffling import shuffled

_SPAN = 4096  # of B1, between looks at the clock


class Verdict(Struct):
    factors_are_right: bool
    samples: int  # a curve from each finished unit
    verified: int = 0
    wrong: list[int] = []

    WRONG = "these units' curves differ from the reference's"

    @property
    def answer_is_wrong(self) -> bool:
        return not self.factors_are_right

    def fields(self) -> dict[str, object]:
        return structs.asdict(self)

    def summary(self) -> str:
        return (
            f"ran {self.verified + len(self.wrong):,} of {counted(self.samples, 'sample curve')} "
            f"again, {len(self.wrong):,} wrong. "
            f"The factors are {'right' if self.factors_are_right else 'WRONG'}."
        )


def verify(campaign: EcmCampaign, seed: int | None, should_stop: Callable[[], bool]) -> Verdict:
    database, hunt = campaign.database, campaign.hunt
    splits = hunt.composites.select("parts NOT NULL")
    is_right = all(c.parts and _is_right(c.n, c.parts) for c in splits) and all(
        _is_right(n, parts)
        for chunk in campaign.chunks.sifted()
        for n, parts in zip(chunk.numbers, chunk.parts, strict=True)
    )
    verdict = Verdict(is_right, database.value("SELECT count(witness) FROM ecm_units"))
    for index in shuffled(database.value("SELECT max(id) FROM ecm_units") or 1, seed):
        for unit in hunt.units.select("id = ? AND witness NOT NULL", index + 1):
            witness = _witness(unit, mpz(hunt.composites[unit.modulus].n), should_stop)
            if witness is None:
                return verdict
            if witness == unit.witness:
                verdict.verified += 1
            else:
                verdict.wrong = sorted([*verdict.wrong, index + 1])
    return verdict


def _is_right(n: str, parts: Parts) -> bool:
    primes = [*map(mpz, parts.primes)]
    product = prod(primes) * prod(map(mpz, parts.composites))
    return product == (mpz(n) or 1) and all(map(is_prime, primes))


def _witness(unit: UnitRow, n: int, should_stop: Callable[[], bool]) -> int | None:
    """By the reference. A curve that finds a factor there should have had none."""
    assert unit.lane is not None
    try:
        curve, x = montgomery_curve(Family(unit.method), unit.first + unit.lane, n)
        for low, high in spans(1, unit.b1, _SPAN):
            if should_stop():
                return None
            x = curve.stage1(x, low, high)
    except FoundError:
        return -1
    return int(x % 2**32)
