"""Finds points whose hashes begin alike, in memory that does not grow with their number.

Points are indexed in segments. The newest is in memory, and is searched as each batch arrives. A
full one is written once, sorted, as a fragment for each partition of the hashes. Passes over the
partitions then compare the segments with each other.
"""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from rhomill.coordinator.database import Database
from rhomill.coordinator.rho.points import Points
from rhomill.host.rho.records import Records, Words

SCHEMA = "CREATE TABLE rho_index (id INTEGER PRIMARY KEY, entries BLOB NOT NULL)"

# These are part of the format. An entry is 42 bits of a hash, and then a place in the segment.
PLACE_BITS, PARTITION_BITS = 22, 10
_MAX_PARTNERS = 4  # for a point, among those of one segment that share its hash
_RUN_RATIO = 6  # 2 to 16 measured within a fifth of each other

Pairs: TypeAlias = list[tuple[int, int]]  # of points' numbers, the earlier first


class Index:
    def __init__(self, database: Database, points: Points) -> None:
        self._database = database
        self._size, self._partitions = 1 << PLACE_BITS, 1 << PARTITION_BITS
        last = database.value("SELECT max(id) FROM rho_index")
        self._segment = 0 if last is None else last // self._partitions + 1  # the one in memory
        self._hashes, self._count = np.empty(self._size, np.uint64), 0
        self._runs: list[Words] = []  # sorted entries, each run several times the next
        for _, batch, _ in points.read(len(self), len(points)):
            self.add(batch["hash"], search=False)

    def __len__(self) -> int:
        return self._segment * self._size + self._count

    def add(self, hashes: Words, *, search: bool = True) -> Pairs:
        """The next points. Gives their pairs within a segment."""
        pairs: Pairs = []
        while len(hashes):
            some, hashes = np.split(hashes, [self._size - self._count])
            start, self._count = self._count, self._count + len(some)
            self._hashes[start : self._count] = some
            run = np.sort(_entries(some, np.arange(start, self._count, dtype=np.uint64)))
            if search:
                pairs += self._pairs_in_memory(run)
            while self._runs and len(self._runs[-1]) < _RUN_RATIO * len(run):
                run = np.concatenate([self._runs.pop(), run])
                run.sort(kind="stable")  # which merges two sorted halves in one sweep
            self._runs.append(run)
            if self._count == self._size:
                self._seal()
        return pairs

    def search(self, partition: int, start: int, end: int) -> Iterator[Pairs]:
        """A fragment at a time: pairs across segments whose later point is in this range."""
        segments = range(max(1, start // self._size), -(-end // self._size))
        if not segments:
            return
        entries = [self._fragment(segment, partition) for segment in segments]
        numbers = np.concatenate([*map(self._numbers, segments, entries)])
        is_new = (start <= numbers) & (numbers < end)
        keys = np.concatenate(entries)[is_new] >> PLACE_BITS
        order = keys.argsort(kind="stable")
        keys, numbers = keys[order], numbers[is_new][order]
        for segment in range(segments[-1] if len(keys) else 0):
            old = self._fragment(segment, partition)
            old_keys, after = old >> PLACE_BITS, (segment + 1) * self._size
            latest = keys.searchsorted(old_keys, "right") - 1
            hits = (keys[latest] == old_keys) & (numbers[latest] >= after)
            pairs: Pairs = []
            for key in np.unique(old_keys[hits]) if hits.any() else ():
                earlier = self._numbers(segment, old[_span(old_keys, key)][:_MAX_PARTNERS])
                later = [number for number in numbers[_span(keys, key)].tolist() if number >= after]
                pairs += [(one, other) for other in later for one in earlier.tolist()]
            yield pairs

    def _pairs_in_memory(self, new: Words) -> Pairs:
        pairs: Pairs = []
        least = new >> PLACE_BITS << PLACE_BITS
        for run in [*self._runs, new]:
            places = run.searchsorted(least)
            found = run.take(places, mode="clip")
            for i in np.flatnonzero((least <= found) & (found < new)).tolist():
                near = run[places[i] :][:_MAX_PARTNERS]
                *earlier, later = self._numbers(
                    self._segment, np.append(near[near < new[i]], new[i])
                ).tolist()
                pairs += [(one, later) for one in earlier]
        return sorted(pairs, key=lambda pair: pair[::-1])

    def _numbers(self, segment: int, entries: Words) -> Words:
        return entries % np.uint64(self._size) + np.uint64(segment * self._size)

    def _fragment(self, segment: int, partition: int) -> Words:
        """Its entries leave out the bits that name the partition, and so have room for more."""
        if segment < self._segment:
            query = "SELECT entries FROM rho_index WHERE id = ?"
            data = self._database.value(query, segment * self._partitions + partition)
            return np.frombuffer(data, "<u8")
        low = np.uint64(partition << 64 - PARTITION_BITS)
        high = low + np.uint64((1 << 64 - PARTITION_BITS) - 1)
        found = [run[run.searchsorted(low) : run.searchsorted(high, "right")] for run in self._runs]
        places = np.concatenate(found) % np.uint64(self._size)
        return np.sort(_entries(self._hashes[places] << PARTITION_BITS, places))

    def _seal(self) -> None:
        first = self._segment * self._partitions
        for partition in range(self._partitions):
            row = first + partition, self._fragment(self._segment, partition).tobytes()
            self._database.execute("INSERT INTO rho_index VALUES (?, ?)", row)
        self._segment, self._count, self._runs = self._segment + 1, 0, []


def _entries(hashes: Records, places: Words) -> Records:
    return hashes >> PLACE_BITS << PLACE_BITS | places


def _span(keys: Records, key: np.uint64) -> slice:
    return slice(keys.searchsorted(key), keys.searchsorted(key, "right"))
