"""Runs a tester: hands out the pieces of each batch that it asks for, and counts each once."""

import logging
import secrets
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import count

from msgspec import Struct, structs

from rhomill.coordinator.audits import Audits
from rhomill.coordinator.campaign import InvalidResultError, Shortfall
from rhomill.coordinator.cube.pieces import SCHEMA, Pieces
from rhomill.coordinator.database import Database
from rhomill.host.cube.job import CubePlan
from rhomill.host.cube.tally import Tally
from rhomill.host.cube.testers import start_tester
from rhomill.host.cube.testers.trial import Report
from rhomill.host.cube.units import CubeRequest, CubeResult, Piece, Summed, Visited, fingerprint
from rhomill.host.errors import BadInputError
from rhomill.host.numbers import Number

log = logging.getLogger(__name__)

_PIECES_A_REPLY = 32
_AUDIT_SHARE = 0.01


class State(Struct):
    """All but the seed follows from the pieces, and is kept so that `status` is quick."""

    seed: Number
    finished: bool = False  # but for audits
    batch: int = 0
    pieces: int = 0  # of that batch, as is the next
    total_pieces: int = 0
    points: Number = Number(0)
    points_left: Number = Number(0)  # in that batch
    summary: str = ""


def begin(database: Database, name: str, plan: CubePlan, seed: int | None) -> None:
    """Start the job in a new database, or make sure that an old one is this job's."""
    if database.is_new:
        state = State(Number(secrets.randbits(32) if seed is None else seed))
        database.create(name, plan, state, SCHEMA)
    stored = database.setup_of(CubePlan)
    if structs.replace(plan, piece_bits=stored.piece_bits, long=stored.long) != stored:
        raise database.another_job()
    if seed not in (None, old := database.load_state(State).seed) and not plan.given_keys:
        raise BadInputError(f"{database.path} has the keys of --seed {old}. Choose another --db.")


class CubeCampaign:
    """Call `resume` before serving it."""

    def __init__(self, database: Database) -> None:
        self.database, self.pieces = database, Pieces(database)
        self.setup, self.audits = database.setup_of(CubePlan), Audits(database, self, _AUDIT_SHARE)
        self._rewind()

    def _rewind(self) -> None:
        self.state = self.database.load_state(State)
        self.report: Report | None = None
        self._tallies = self.tallies()
        self._earlier_points = 0
        self._open: deque[range] = deque()  # pieces that may be neither stored nor held
        self._holders: dict[int, set[int]] = {}

    @property
    def finished(self) -> bool:
        return self.report is not None and not self.audits.are_open

    def reload(self) -> None:
        self._rewind()
        self.resume()

    def tallies(self) -> Iterator[Tally]:
        """Each batch with its stored pieces, for as long as the one before has been completed."""
        tester = start_tester(self.setup, self.state.seed)
        batch = next(tester)
        for number in count():
            tally, gaps, first = Tally(self.setup, number, batch), deque[range](), 0
            for piece, records in self.pieces.intact(tally):
                tally.add(piece, records)
                gaps.extend([range(first, piece)] * (first < piece))
                first = piece + 1
            self._open, self._holders = deque([*gaps, range(first, tally.count)]), {}
            yield tally
            if tally.missing:
                return
            try:
                batch = tester.send(tally)
            except StopIteration as end:
                self.report = end.value
                return

    def resume(self) -> None:
        """Go on to the first batch that lacks a piece."""
        for tally in self._tallies:
            self.tally = tally
            if tally.missing:
                break
            self._earlier_points += tally.points
        self._save()

    def accept(self, worker: int, result: CubeResult) -> int:
        if isinstance(result, Visited):
            return result.points
        tally, number = self.tally, result.number
        if not self._is_current(result):
            return 0
        if (records := tally.records(number, result.records)) is None:
            raise InvalidResultError(f"its sums for piece {number} are inconsistent.")
        if (stored := self.pieces.get(tally, number)) is not None:
            if stored.tobytes() != result.records:
                log.warning("Workers disagree on piece %d:%d.", tally.number, number)
                self._audit(self.pieces.worker(tally.number, number), number, stored.tobytes())
                self._audit(worker, number, result.records)
            return 0
        self.pieces.put(worker, result)
        tally.add(number, records)
        self._holders.pop(number, None)
        if self.audits.sample(worker):
            self._audit(worker, number, result.records)
        if tally.missing:
            self._save()
        else:
            self._earlier_points += tally.points
            self.resume()
        return 0

    def assign(self, worker: int, request: CubeRequest) -> list[Piece]:
        pieces: list[Piece] = []
        while sum(piece.points for piece in pieces) < request.points:
            if len(pieces) == _PIECES_A_REPLY or (number := self._next_open()) is None:
                break
            self._holders[number] = {worker}
            pieces.append(self.tally.piece(number))
        if request.idle and not pieces and self._holders:
            # Nobody waits for a slow or dead worker: its last piece goes to an idle one as well.
            number = min(reversed(self._holders), key=lambda n: len(self._holders[n]))
            self._holders[number].add(worker)
            pieces.append(self.tally.piece(number))
        return pieces

    def release(self, worker: int) -> None:
        for number, holders in reversed([*self._holders.items()]):
            holders.discard(worker)
            if not holders:
                del self._holders[number]
                self._open.appendleft(range(number, number + 1))

    def tend(self) -> None:
        """It has nothing to do between messages."""

    def compare(self, question: Piece, claim: bytes, answer: bytes) -> Shortfall:
        return Shortfall.exact(claim == answer)

    def discard(self, question: Piece) -> None:
        self.pieces.drop(question.batch, question.number)
        self.reload()

    def set_aside(self, worker: int, earlier: Sequence[int]) -> None:
        """Later batches may rest on its sums. If so, their pieces fail their checksums now."""
        for each in (worker, *earlier):
            self.pieces.drop_all_of(each)
        self.reload()

    def _audit(self, worker: int, number: int, records: bytes) -> None:
        self.audits.open(worker, self.tally.piece(number), fingerprint(records))

    def _is_current(self, result: Summed) -> bool:
        """An idle worker may have been given a piece that others have since moved past."""
        ours = not self.report and result.batch == self.tally.number
        return ours and self.tally.answers(result.number, result.records, result.checksum)

    def _next_open(self) -> int | None:
        while self._open:
            if numbers := self._open.popleft():
                self._open.appendleft(numbers[1:])
                held = numbers[0] in self._holders
                if not held and self.pieces.get(self.tally, numbers[0]) is None:
                    return numbers[0]
        return None

    def _save(self) -> None:
        tally = self.tally
        self.state = State(
            self.state.seed,
            bool(self.report),
            tally.number,
            tally.count - tally.missing,
            tally.count,
            Number(self._earlier_points + tally.points * (not self.report)),
            Number(tally.total_points - tally.points),
            self.report.summary if self.report else "",
        )
        self.database.save_state(self.state)
