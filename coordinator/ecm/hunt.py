"""Curves on single composites: which to run next, and what follows from their results."""

import logging
from collections.abc import Callable
from math import ceil, inf

from gmpy2 import gcd, mpz
from msgspec import structs

from rhomill.coordinator.audits import Audits
from rhomill.coordinator.campaign import InvalidResultError
from rhomill.coordinator.database import Database
from rhomill.coordinator.ecm.composites import Composite, Composites, Parts, split
from rhomill.coordinator.ecm.state import State
from rhomill.coordinator.ecm.units import P_MINUS_1, UnitRow, Units
from rhomill.host.ecm.bounds import best_b2, best_bounds, products, size_sought
from rhomill.host.ecm.effort import Effort, Run
from rhomill.host.ecm.job import EcmJob
from rhomill.host.ecm.rows import KERNEL_BITS, words_for
from rhomill.host.ecm.units import (
    Cancel,
    EcmRequest,
    EcmUnit,
    Finished,
    Found,
    RunCurves,
    Saved,
    weight,
)

log = logging.getLogger(__name__)

_POINT_BYTES = 16 << 20  # of a unit, so that its checkpoint fits a message
_MOST_UNITS = 32  # in a reply
_MOST_P_MINUS_1_B1 = 200_000  # with B2 ten times as large, a tenth of a second at 100 digits
_NOTABLE_B1 = 30_000  # smaller finds come too fast to be worth a line


class Hunt:
    def __init__(self, database: Database, job: EcmJob, state: State, audits: Audits) -> None:
        self._job, self._state, self._audits = job, state, audits
        self.composites, self.units = Composites(database), Units(database)

    def adopt(self, n: str, effort: Effort) -> None:
        self.settle(self.composites.add(n, effort, had_p_minus_1=bool(self._job.b1)))

    def settle(self, composite: Composite) -> None:
        """Work out whether it wants curves, and whether it waits for any."""
        goal, planned = self._job.goal, inf
        is_over = composite.parts or self._reached(composite.effort) >= goal
        for unit in self.units.open_for(composite.id) if is_over else []:
            if composite.parts or unit.method != P_MINUS_1:
                self.units.cancel(unit)
        if not is_over:
            planned = self._reached(self._planned(composite))
        is_open = not is_over or bool(self.units.open_for(composite.id))
        self.composites.update(composite, open=is_open, planned=planned if planned < goal else None)

    def revise(self, old_done: float, done: float) -> None:
        """After the user has changed a level. Curves that were chosen for too high a one go."""
        last = 0
        while some := self.composites.select("parts IS NULL AND id > ? LIMIT 1000", last):
            for composite in some:
                effort = composite.effort
                if done != old_done and (effort.done == old_done or effort.done < done):
                    effort = structs.replace(effort, done=done)
                    for unit in self.units.open_for(composite.id) if done < old_done else []:
                        self.units.cancel(unit)
                self.settle(self.composites.update(composite, effort=effort))
            last = some[-1].id

    def revise_effort(self, composite: Composite, change: Callable[[Effort], Effort]) -> None:
        """Its heirs' too, since what it has withstood, they have."""
        for heir in self.composites.with_heirs(composite):
            revised = self.composites.update(heir, effort=change(heir.effort))
            if heir.id == composite.id or not self._job.one:
                self.settle(revised)

    def recall(self, worker: int) -> list[EcmUnit]:
        return [Cancel(unit) for unit in self.units.recall(worker)]

    def assign(self, worker: int, request: EcmRequest) -> list[EcmUnit]:
        """Units that others have left come first, and then the composite that has had least."""
        given: list[EcmUnit] = []
        budget = float(request.work)
        while budget > 0 and len(given) < _MOST_UNITS:
            if left := self.units.select("state = 'open' AND worker IS NULL LIMIT 1"):
                unit, n = left[0], self.composites[left[0].modulus].n
                if unit.method != P_MINUS_1:
                    count = _count(n, unit.run, request.lanes, budget)
                    unit = self.units.cut(unit, count) if 2 * count < unit.count else unit
            elif wanting := self.composites.select("planned NOT NULL ORDER BY planned, id LIMIT 1"):
                unit, n = self._new_unit(wanting[0], request.lanes, budget), wanting[0].n
            else:
                break
            given.append(self.units.lease(unit, worker, n))
            budget -= budget if unit.method == P_MINUS_1 else unit.count * _cost(n, unit.run)
        return given

    def _check(self, result: Found | Saved | Finished) -> UnitRow:
        if not (known := self.units.select("id = ?", result.id)):
            raise InvalidResultError("it names a unit that was never given out.")
        unit, n = known[0], mpz(self.composites[known[0].modulus].n)
        if isinstance(result, Found):
            if result.lane >= unit.count or result.divisor == "1" or n % mpz(result.divisor):
                raise InvalidResultError("what it found is not a factor.")
            return unit
        curves = 0 if unit.method == P_MINUS_1 else unit.count
        if isinstance(result, Saved):
            progress, size = result.progress, 16 * words_for(n.bit_length())
            void, fits = progress.void, len(progress.points) == size * curves > 0
            fits &= progress.b1 <= unit.b1 and progress.finished <= curves
        else:
            void, fits = result.void, len(result.witnesses) == 4 * curves
        if not fits or max(void, default=-1) >= curves or len(set(void)) < len(void):
            raise InvalidResultError("its curves do not match their unit.")
        if void and not self.units.has_find(unit.modulus):
            raise InvalidResultError("its curves stopped at finds that it never sent.")
        return unit

    def accept(self, worker: int, result: Found | Saved | Finished) -> int:
        unit = self._check(result)
        composite = self.composites[unit.composite]
        if isinstance(result, Found):
            self.units.record(result)
            if self.learn(composite, mpz(result.divisor)) and unit.b1 >= _NOTABLE_B1:
                name = f"curve {unit.method}:{unit.first + result.lane}"
                where = f"stage {result.stage} of {'P−1' if unit.method == P_MINUS_1 else name}"
                log.info("Found %s in %s, with B1 = %d.", result.divisor, where, unit.b1)
        elif unit.state == "open" and isinstance(result, Saved):
            self.units.save(unit, result, worker)
        elif unit.state == "open" and isinstance(result, Finished):
            return self._finish(unit, composite, result, worker)
        return 0

    def _finish(self, unit: UnitRow, composite: Composite, result: Finished, worker: int) -> int:
        # A curve that stopped at one find has not searched for the others.
        count = unit.count - (0 if self._job.b1 else len(result.void))
        done = self.units.finish(unit, result, worker, count)
        if unit.method == P_MINUS_1:
            self.settle(composite)
            return 0
        if done.id and done.lane is not None and self._audits.sample(worker):
            family, n = done.run.family, self.composites[unit.modulus].n
            curve = RunCurves(done.id, n, family, unit.first + done.lane, 1, unit.b1, 0, 0)
            claim = result.witnesses[4 * done.lane :][:4]
            self._audits.open(worker, curve, claim, alone=unit.is_only_by(worker))
        effort = composite.effort.plus(done.run._replace(curves=count))
        self.settle(self.composites.update(composite, effort=effort))
        self._state.curves += unit.count
        return unit.count

    def _reached(self, effort: Effort) -> float:
        return effort.curves if self._job.b1 else effort.level

    def _planned(self, composite: Composite) -> Effort:
        effort = composite.effort
        for unit in self.units.open_for(composite.id):
            effort = effort if unit.method == P_MINUS_1 else effort.plus(unit.run)
        return effort

    def _new_unit(self, composite: Composite, lanes: int, budget: float) -> UnitRow:
        job, place, digits = self._job, (None, composite.id, composite.id), len(composite.n)
        if not composite.had_p_minus_1:
            b1 = min(_MOST_P_MINUS_1_B1, best_bounds(job.family, min(30, digits // 2)).b1)
            self.composites.update(composite, had_p_minus_1=True)
            return self.units.add(UnitRow(*place, P_MINUS_1, 0, 1, b1, 10 * b1, None))
        planned, size = self._planned(composite), None
        if not job.b1:
            size, run = planned.next_run(job.family, job.goal, digits)
        else:
            b1, b2 = job.b1, job.b2
            if b2 is None:
                size = size_sought(b1)
                b2 = best_b2(job.family, size, b1, lambda b2: products(job.family, b1, b2))
            run = Run(job.family, b1, b2, int(min(job.goal - planned.curves, 1 << 31)))
        count = _count(composite.n, run, lanes, budget)
        count = min(count, run.curves) if job.b1 else count
        first = self._state.take_parameters(job.family, count)
        unit = self.units.add(UnitRow(*place, job.family, first, count, run.b1, run.b2, size))
        self.settle(composite)
        return unit

    def learn(self, composite: Composite, divisor: int) -> bool:
        """Whether the divisor splits it, or one of its parts."""
        if (divisor := gcd(divisor, n := mpz(composite.n))) == 1:
            return False
        if composite.parts:
            parts = dict.fromkeys(() if self._job.one else composite.parts.composites)
            return any([self.learn(self.composites[part], divisor) for part in parts])  # noqa: C419
        if divisor == n:
            self._back_up(composite)
            return False
        found, rest = split(composite.n, divisor)
        parts_now = Parts(found.primes + rest.primes, found.composites + rest.composites)
        for part in dict.fromkeys(parts_now.composites):
            # One curve found all of a composite divisor, so low bounds will separate its primes.
            is_cofactor = part in rest.composites or bool(self._job.b1)
            effort = composite.effort if is_cofactor else Effort()
            heir = self.composites.add(part, effort, composite.had_p_minus_1)
            if not self._job.one:
                if part in rest.composites:
                    self.units.hand_down(composite.id, heir.id)
                self.settle(heir)
        self.settle(self.composites.update(composite, parts=parts_now))
        return True

    def _back_up(self, composite: Composite) -> None:
        """Every factor fell out at once, so the bounds start again from the lowest."""
        if not self._job.b1:
            for unit in self.units.open_for(composite.id):
                self.units.cancel(unit)
            self.settle(self.composites.update(composite, effort=Effort()))


def _cost(n: str, run: Run) -> float:
    return products(*run[:3]) * weight(mpz(n).bit_length())


def _count(n: str, run: Run, lanes: int, budget: float) -> int:
    """Of these curves, as many as the budget allows. Idle lanes are filled, since they are free."""
    bits = mpz(n).bit_length()
    lanes = max(1, lanes) if bits <= KERNEL_BITS else 1
    turns = max(1, min(ceil(run.curves / lanes), int(budget / _cost(n, run) / lanes)))
    return int(min(turns * lanes, _POINT_BYTES // (16 * words_for(bits))))
