"""A factoring campaign. Lines are sifted in bulk, and the composites that remain are hunted."""

from collections.abc import Sequence
from math import prod
from random import Random

from gmpy2 import mpz
from msgspec import structs

from rhomill.coordinator.campaign import InvalidResultError
from rhomill.coordinator.database import Database
from rhomill.coordinator.ecm import chunks, composites, units
from rhomill.coordinator.ecm.chunks import Chunk, Chunks
from rhomill.coordinator.ecm.composites import Parts
from rhomill.coordinator.ecm.hunt import Hunt
from rhomill.coordinator.ecm.state import State
from rhomill.host.ecm.effort import Effort
from rhomill.host.ecm.job import EcmJob
from rhomill.host.ecm.lines import read_numbers, read_pairs
from rhomill.host.ecm.peeling import is_prime
from rhomill.host.ecm.rows import KERNEL_BITS
from rhomill.host.ecm.units import EcmRequest, EcmResult, EcmUnit, Sift, Sifted

FEW = 16  # numbers that are sooner done one at a time, with many curves each
_SIFT_LEVEL, _MOST_SIFT_LEVEL = 20, 25  # higher, the few that are left would leave lanes idle
_MOST_OPEN = 4096  # composites, past which no more input is read
_REPLY_DIGITS = 16 << 20


def identity(job: EcmJob) -> EcmJob:
    """What makes it the same job. A pair that was dropped cannot be given more effort later."""
    return job if job.lpb else structs.replace(job, done=None, to=None)


def begin(database: Database, name: str, job: EcmJob, seed: int | None) -> "EcmCampaign":
    """Start the job in a new database, or go on with it in its own, towards this run's level."""
    if database.is_new:
        schema = ";".join([chunks.SCHEMA, composites.SCHEMA, units.SCHEMA])
        state = State(Random(seed).choice(job.family.parameters), job.done, job.to)
        database.create(name, identity(job), state, schema)
    if database.setup != identity(job):
        raise database.another_job()
    with database.transaction():
        old = database.load_state(State)
        done = job.done or old.done
        database.save_state(structs.replace(old, done=done, to=job.to, input_has_ended=False))
        campaign = EcmCampaign(database)
        if (done, job.to) != (old.done, old.to):
            campaign.hunt.revise(old.done or 0, done or 0)
    return campaign


class EcmCampaign:
    def __init__(self, database: Database) -> None:
        self.database, self.setup = database, database.setup_of(EcmJob)
        self.state = state = database.load_state(State)
        is_moot = state.done and state.to and state.to <= state.done
        self.job = structs.replace(self.setup, done=None if is_moot else state.done, to=state.to)
        self.chunks, self.hunt = Chunks(database), Hunt(database, self.job, state)
        self._appetite = 1  # the most numbers that a worker has asked for

    @property
    def is_idle(self) -> bool:
        return self.state.sifted == self.state.entries and not self.hunt.composites.count_open(1)

    @property
    def finished(self) -> bool:
        return self.state.input_has_ended and self.is_idle

    @property
    def wants_lines(self) -> bool:
        has_room = self.hunt.composites.count_open(_MOST_OPEN) < _MOST_OPEN
        return has_room and self.chunks.waiting() < 2 * self._appetite

    def add_lines(self, lines: Sequence[str]) -> int:
        """Makes a chunk of the first ones, and says how many."""
        read = read_pairs if self.job.lpb else read_numbers
        taken, labels, numbers, errors = read(lines, self.state.lines + 1)
        number = self.chunks.add(lines[:taken], chunk := Chunk(labels, numbers, errors))
        self.state.lines += taken
        self.state.bad_lines += len(chunk.errors)
        self.state.entries += len(chunk.labels)
        is_bulk = len(chunk.labels) > FEW and not (self.job.b1 or self.job.done)
        if not (is_bulk or (self.job.lpb and chunk.labels)):
            self._answer(number, chunk, {})
        self.database.save_state(self.state)
        return taken

    def end_input(self) -> None:
        self.state.input_has_ended = True
        self.database.save_state(self.state)

    def assign(self, worker: int, request: EcmRequest) -> list[EcmUnit]:
        self._appetite = max(self._appetite, request.numbers)
        level = self.job.to if self.job.lpb else min(self.job.to or _SIFT_LEVEL, _MOST_SIFT_LEVEL)
        given: list[EcmUnit] = []
        wanted, room = request.numbers, _REPLY_DIGITS
        while wanted > 0 and room > 0 and (leased := self.chunks.lease(worker, level)):
            number, chunk = leased
            numbers = chunk.numbers if self.job.lpb else [*map(_to_sift, chunk.numbers)]
            given.append(Sift(number, numbers, level, self.job.lpb, chunk.curves, chunk.pieces))
            wanted, room = wanted - len(numbers), room - sum(map(len, numbers))
        if not given and (given := self.hunt.assign(worker, request)):
            self.database.save_state(self.state)
        return self.hunt.recall(worker) + given

    def check(self, result: EcmResult) -> None:
        if not isinstance(result, Sifted):
            self.hunt.check(result)
        elif chunk := self.chunks.get(result.id, sifted=False):
            for index, texts in result.pieces.items():
                pieces = [*map(mpz, texts)]
                if index >= len(chunk.numbers) or prod(pieces) != mpz(chunk.numbers[index]):
                    raise InvalidResultError("its factors do not multiply to their number.")
                if lpb := self.job.lpb:
                    is_smooth = all(p <= 1 << lpb[index % 2] and is_prime(p) for p in pieces)
                    if not is_smooth or index ^ 1 not in result.pieces:
                        raise InvalidResultError("a pair that it calls smooth is not.")

    def accept(self, worker: int, result: EcmResult) -> int:
        work = 0
        if not isinstance(result, Sifted):
            work = self.hunt.accept(worker, result)
        elif (chunk := self.chunks.get(result.id, sifted=False)) and result.curves is not None:
            saved = structs.replace(chunk, curves=result.curves, pieces=result.pieces)
            self.chunks.save(result.id, max(chunk, saved, key=lambda chunk: chunk.curves))
        elif chunk:
            self._answer(result.id, chunk, result.pieces)
            self.state.undecided += result.undecided
            self.state.sifting_seconds += result.seconds
            self.state.kernel_seconds += result.kernel_seconds
            work = len(chunk.labels)
        self.database.save_state(self.state)
        return work

    def release(self, worker: int) -> None:
        self.chunks.release(worker)
        self.hunt.units.release(worker)

    def _answer(self, number: int, chunk: Chunk, pieces: dict[int, list[str]]) -> None:
        self.state.sifted += len(chunk.labels)
        if self.job.lpb:
            kept = sorted(pieces)
            labels, numbers = [chunk.labels[i // 2] for i in kept[::2]], chunk.numbers
            parts = [Parts(sorted(pieces[i], key=int), []) for i in kept]
            self.state.smooth += len(labels)
            chunk = Chunk(labels, [numbers[i] for i in kept], chunk.errors, parts)
        else:
            parts, level = chunk.parts_from(pieces), self.chunks.level(number)
            for index, own in enumerate(parts):
                for composite in own.composites:
                    done = level if index in pieces else self.state.done
                    self.hunt.adopt(composite, Effort(done or 0))
            chunk = Chunk(chunk.labels, chunk.numbers, chunk.errors, parts)
        self.chunks.answer(number, chunk)


def _to_sift(n: str) -> str:
    """Zero and the numbers that fit no lane are left to the coordinator."""
    return n if 0 < mpz(n).bit_length() <= KERNEL_BITS else "1"
