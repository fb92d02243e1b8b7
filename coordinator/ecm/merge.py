"""Factors and finished curves from one database into another."""

from dataclasses import replace
from random import choice

from gmpy2 import mpz

from rhomill.coordinator.backup import back_up
from rhomill.coordinator.database import Database
from rhomill.coordinator.ecm.campaign import EcmCampaign
from rhomill.coordinator.ecm.composites import Composite
from rhomill.coordinator.ecm.state import State
from rhomill.coordinator.ecm.units import P_MINUS_1, UnitRow


def merge(database: Database, source: EcmCampaign) -> None:
    """Only composites that both have met gain by it."""
    if database.is_new:
        back_up(source.database, database)
        state = database.load_state(State)
        state.next_parameter = choice(source.job.family.parameters)  # or both would run the same
        database.save_state(state)
        return
    campaign, theirs = EcmCampaign(database), source.hunt
    with database.transaction():
        site = database.add_site(source.database)
        for other in theirs.composites.select("true ORDER BY id"):
            for prime in [*other.parts.primes, *other.parts.composites] if other.parts else ():
                _learn(campaign, other.n, mpz(prime))
        known = {_name(campaign, unit) for unit in _finished(campaign)}
        for unit in _finished(source):
            names = [theirs.composites[number].n for number in (unit.modulus, unit.composite)]
            ours = [c for n in names for c in campaign.hunt.composites.select("n = ?", n)]
            if len(ours) == 2 and _name(source, unit) not in known:
                _count(campaign, replace(unit, worker=None, author=site), *ours)
        database.save_state(campaign.state)


def _learn(campaign: EcmCampaign, n: str, divisor: int) -> None:
    composites = campaign.hunt.composites
    for composite in composites.select("n = ?", n):
        for heir in composites.with_heirs(composite):
            if not heir.parts and divisor % mpz(heir.n):
                campaign.hunt.learn(composites[heir.id], divisor)


def _finished(campaign: EcmCampaign) -> list[UnitRow]:
    return campaign.hunt.units.select("state = 'finished' AND method != ?", P_MINUS_1)


def _name(campaign: EcmCampaign, unit: UnitRow) -> tuple[str, str, int, int]:
    return campaign.hunt.composites[unit.modulus].n, unit.method, unit.first, unit.b1


def _count(campaign: EcmCampaign, unit: UnitRow, modulus: Composite, composite: Composite) -> None:
    hunt = campaign.hunt
    hunt.units.add(replace(unit, modulus=modulus.id, composite=composite.id))
    hunt.revise_effort(composite, lambda old: old.plus(unit.run._replace(curves=unit.counted)))
    campaign.state.curves += unit.count
