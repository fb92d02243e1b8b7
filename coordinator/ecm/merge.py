"""Factors and finished curves from one database into another."""

import logging
from bisect import bisect, bisect_left
from dataclasses import replace
from random import choice

from gmpy2 import mpz

from rhomill.coordinator.backup import back_up
from rhomill.coordinator.database import Database
from rhomill.coordinator.ecm.campaign import EcmCampaign
from rhomill.coordinator.ecm.composites import Composite
from rhomill.coordinator.ecm.state import State
from rhomill.coordinator.ecm.units import P_MINUS_1, UnitRow

log = logging.getLogger(__name__)


def merge(database: Database, source: EcmCampaign) -> None:
    """Only composites that both have met gain by it."""
    if database.is_new:
        back_up(source.database, database)
        state = database.load_state(State)
        state.next_parameter = choice(source.job.family.parameters)  # or both would run the same
        database.save_state(state)
        return
    campaign = EcmCampaign(database)
    own, theirs = campaign.hunt, source.hunt
    with database.transaction():
        site = database.add_site(source.database)
        for other in theirs.composites.select("true ORDER BY id"):
            for prime in [*other.parts.primes, *other.parts.composites] if other.parts else ():
                _learn(campaign, other.n, mpz(prime))
        for unit in _fresh(_finished(source), _finished(campaign), source):
            names = [theirs.composites[number].n for number in (unit.modulus, unit.composite)]
            if len(ours := [c for n in names for c in own.composites.select("n = ?", n)]) == 2:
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


def _fresh(units: list[UnitRow], known: list[UnitRow], source: EcmCampaign) -> list[UnitRow]:
    """Those that share no curve with a known one. Devices cut the same curves differently."""
    starts = sorted(unit.first for unit in known)
    ends = sorted(unit.first + unit.count for unit in known)
    fresh = [u for u in units if bisect_left(starts, u.first + u.count) == bisect(ends, u.first)]
    if len(fresh) < len(units):
        log.warning(
            "%s has curves that are here already, and they count once. Unless it was merged "
            "before, two sites have the same --seed, or began as copies.",
            source.database.path,
        )
    return fresh


def _count(campaign: EcmCampaign, unit: UnitRow, modulus: Composite, composite: Composite) -> None:
    hunt = campaign.hunt
    hunt.units.add(replace(unit, modulus=modulus.id, composite=composite.id))
    hunt.revise_effort(composite, lambda old: old.plus(unit.run._replace(curves=unit.counted)))
    campaign.state.curves += unit.count
