"""The points that count, and the search for equal hashes among them."""

from collections.abc import Iterator
from functools import cached_property
from time import monotonic

from rhomill.coordinator.database import Database
from rhomill.coordinator.rho import index
from rhomill.coordinator.rho.index import Index, Pairs
from rhomill.coordinator.rho.points import Points
from rhomill.coordinator.rho.state import State
from rhomill.host.rho.records import Records, total_length

# A pass reads the whole index, so it waits for this much growth, or else for this long.
_GROWTH, _PASS_SECONDS = 0.005, 600
_MOST_NEW_POINTS = 1 << 31  # in a pass, which holds a partition of them in memory


class PointStore:
    """It keeps its counts in `state`, for the caller to save."""

    def __init__(self, database: Database, state: State) -> None:
        self._database, self._state = database, state
        self.points = Points(database)
        self._partition: Iterator[Pairs] | None = None
        self._pairs: Pairs = []  # from that partition, so far
        self._passed_at = monotonic()

    @cached_property
    def index(self) -> Index:
        return Index(self._database, self.points)

    def add(self, worker: int, points: Records) -> None:
        if len(points):
            pairs = self.index.add(points["hash"])
            self.points.append(worker, points)
            self._count(worker, len(points), total_length(points))
            self._compare(pairs)

    def discard(self, number: int) -> None:
        if stored := self.points.get(number):
            self.points.discard(number)
            self._count(stored.worker, -1, -int(stored.point["length"]))

    def set_aside(self, worker: int) -> None:
        query = "SELECT points, finished_steps FROM rho_workers WHERE worker = ?"
        for points, steps in self._database.rows(query, worker):
            self._count(worker, -points, -int(steps))

    def search(self, seconds: float, *, at_once: bool = False) -> bool:
        """Go on with the pass over the partitions, if one is due. False if there is none."""
        state, deadline = self._state, monotonic() + seconds
        if state.searched == state.searching:
            count = len(self.index)
            at_once |= monotonic() - self._passed_at > _PASS_SECONDS
            if count - state.searched <= (0 if at_once else _GROWTH * count):
                return False
            if count <= 1 << index.PLACE_BITS:  # each was compared as it came
                state.searched = state.searching = count
                return True
            state.searching = min(count, state.searched + _MOST_NEW_POINTS)
        while state.searched < state.searching and monotonic() < deadline:
            self._search_fragment()
        return True

    def _search_fragment(self) -> None:
        state = self._state
        if not self._partition:
            self._partition = self.index.search(state.partition, state.searched, state.searching)
        if (pairs := next(self._partition, None)) is not None:
            self._pairs += pairs
            return
        self._compare(self._pairs)
        self._partition, self._pairs = None, []
        state.partition = (state.partition + 1) % (1 << index.PARTITION_BITS)
        if not state.partition:
            state.searched, self._passed_at = state.searching, monotonic()

    def _compare(self, pairs: Pairs) -> None:
        for pair in pairs:
            one, other = map(self.points.get, pair)
            if not (one and other and one.point["hash"] == other.point["hash"]):
                continue
            if one.point["seed"] == other.point["seed"]:
                self.discard(pair[1])
                self._state.repeats += 1
            else:
                self._database.execute("INSERT INTO rho_matches (one, other) VALUES (?, ?)", pair)

    def _count(self, worker: int, points: int, steps: int) -> None:
        self._state.points += points
        self._state.finished_steps += steps
        self._database.execute(
            "UPDATE rho_workers SET points = points + ?, finished_steps = finished_steps + ?"
            " WHERE worker = ?",
            (points, min(max(steps, -(2**63)), 2**63 - 1), worker),
        )
