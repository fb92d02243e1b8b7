"""Judges ECM's audits, and takes back work that cannot be trusted. A factor always stands."""

from collections.abc import Callable

from gmpy2 import mpz
from msgspec import DecodeError, msgpack, structs

from rhomill.coordinator.campaign import InvalidResultError, Shortfall
from rhomill.coordinator.ecm.chunks import Chunks
from rhomill.coordinator.ecm.hunt import Hunt
from rhomill.coordinator.ecm.sifts import Sifts
from rhomill.coordinator.ecm.state import State
from rhomill.coordinator.ecm.units import P_MINUS_1, UnitRow
from rhomill.host.ecm.job import EcmJob
from rhomill.host.ecm.units import FACTOR_ANSWER, RunCurves, Sift, Splits


class Review:
    def __init__(
        self,
        job: EcmJob,
        state: State,
        chunks: Chunks,
        sifts: Sifts,
        hunt: Hunt,
        before_change: Callable[[], None],
    ) -> None:
        self._job, self._state, self._before_change = job, state, before_change
        self._chunks, self._sifts, self._hunt = chunks, sifts, hunt

    def compare(self, question: RunCurves | Sift, claim: bytes, answer: bytes) -> Shortfall:
        if isinstance(question, RunCurves):
            return Shortfall.exact(claim == answer or _names_a_factor(answer, mpz(question.n)))
        try:
            claimed, found = (msgpack.decode(data, type=Splits) for data in (claim, answer))
        except DecodeError as error:
            raise InvalidResultError("its answer to an audit is malformed.") from error
        self._sifts.check(question.numbers, found)
        finds, known = self._finds(found), self._finds(claimed)
        if missed := [index for index in finds if finds[index] > known.get(index, 0)]:
            self._amend(question, found)
        return Shortfall(len(missed), len(finds))

    def discard(self, question: RunCurves | Sift) -> None:
        self._before_change()
        if isinstance(question, Sift):
            self._retract_chunk(question.id)
        else:
            for unit in self._hunt.units.select("id = ? AND state = 'finished'", question.id):
                self._retract_unit(unit)

    def set_aside(self, worker: int) -> None:
        self._before_change()
        self._chunks.forget_saves(worker)
        self._hunt.units.forget_saves(worker)
        for number in self._chunks.sifted_by(worker):
            self._retract_chunk(number)
        for unit in self._hunt.units.select("author = ? AND state = 'finished'", worker):
            self._retract_unit(unit)

    def _finds(self, splits: Splits) -> dict[int, int]:
        """By smooth pair, 1; or by number, how often it split."""
        if self._job.lpb:
            return {index: 1 for index in splits if index % 2}
        return {index: len(pieces) - 1 for index, pieces in splits.items() if len(pieces) > 1}

    def _amend(self, question: Sift, found: Splits) -> None:
        """Adds the audit's finds to the chunk's."""
        if not (old := self._chunks.get(question.id, sifted=True)):
            return
        self._before_change()
        if self._job.lpb:
            self._sifts.add_pairs(question.id, found)
            return
        for index, pieces in found.items():
            for piece in pieces:
                for composite in self._hunt.composites.expand(old.parts[index])[1]:
                    if mpz(piece) % mpz(composite.n):
                        self._hunt.learn(self._hunt.composites[composite.id], mpz(piece))

    def _retract_chunk(self, number: int) -> None:
        """Pairs are sifted again. Composites lose the level, and the hunt makes up for it."""
        if self._job.lpb:
            self._sifts.reopen(number)
        elif chunk := self._chunks.get(number, sifted=True):
            done = self._state.done or 0
            for n in {n for parts in chunk.parts for n in parts.composites}:
                self._hunt.revise_effort(
                    self._hunt.composites[n], lambda old: structs.replace(old, done=done)
                )

    def _retract_unit(self, unit: UnitRow) -> None:
        hunt = self._hunt
        hunt.units.cancel(unit)
        composite = hunt.composites[unit.composite]
        if unit.method == P_MINUS_1:
            for heir in hunt.composites.with_heirs(composite):
                hunt.composites.update(heir, had_p_minus_1=False)
            return
        self._state.curves -= unit.count
        self._hunt.revise_effort(
            composite, lambda old: old.plus(unit.run._replace(curves=-unit.counted))
        )


def _names_a_factor(answer: bytes, n: int) -> bool:
    """One device's formulas may meet a factor on the way that another's pass by."""
    digits = answer.removeprefix(FACTOR_ANSWER)
    if digits == answer or not digits.isdigit() or len(digits) > n.bit_length():
        return False
    return bool(1 < (divisor := mpz(digits.decode())) < n and n % divisor == 0)
