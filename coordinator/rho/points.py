"""Distinguished points: appended in batches, and searched for equal hashes in memory."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rhomill.coordinator.database import Database
from rhomill.host.rho.records import POINT, Records, Words

SCHEMA = """
CREATE TABLE rho_points (
    first INTEGER PRIMARY KEY,
    worker INTEGER NOT NULL REFERENCES workers,
    points BLOB NOT NULL
)
"""

_MAX_PARTNERS = 4  # a new point is matched with at most this many of those that share its hash
_ROWS_A_READ = 64


class HashIndex:
    """Sorted runs, each at least twice the next, so that there are few to search."""

    def __init__(self) -> None:
        self._runs: list[tuple[Words, Words]] = []

    def add(self, hashes: Words, first: int) -> None:
        numbers = np.arange(first, first + len(hashes), dtype=np.uint64)
        while self._runs and len(self._runs[-1][0]) < 2 * len(hashes):
            older, older_numbers = self._runs.pop()
            hashes, numbers = np.hstack([older, hashes]), np.hstack([older_numbers, numbers])
        order = hashes.argsort(kind="stable")
        self._runs.append((hashes[order], numbers[order]))

    def find(self, hashes: Words) -> dict[int, list[int]]:
        """The numbers of the points that have each of these hashes, if any do."""
        found: dict[int, list[int]] = defaultdict(list)
        hashes = np.unique(hashes)
        for run, numbers in self._runs:
            for digest in hashes[run.take(run.searchsorted(hashes), mode="clip") == hashes]:
                span = slice(run.searchsorted(digest), run.searchsorted(digest, "right"))
                found[int(digest)] += numbers[span].tolist()
        return found


class Added(NamedTuple):
    stored: Records  # without those that were there already
    matches: list[tuple[int, int]]  # numbers of points with equal hashes and different seeds


class PointStore:
    """Points are numbered from 0, in the order of their arrival."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def __len__(self) -> int:
        query = "SELECT first + length(points) / ? FROM rho_points ORDER BY first DESC LIMIT 1"
        return self._database.value(query, POINT.itemsize) or 0

    def get(self, number: int) -> Records:
        data = self._database.value(
            "SELECT substr(points, (?1 - first) * ?2 + 1, ?2) FROM rho_points"
            " WHERE first <= ?1 ORDER BY first DESC LIMIT 1",
            number,
            POINT.itemsize,
        )
        point: Records = np.frombuffer(data, POINT)[0]
        return point

    def batches(self, end: int) -> Iterator[Records]:
        """All points up to `end`, an earlier length of the store."""
        query = (
            "SELECT points FROM rho_points WHERE first >= ? AND first < ? ORDER BY first LIMIT ?"
        )
        first = 0
        while rows := self._database.rows(query, first, end, _ROWS_A_READ):
            points = np.frombuffer(b"".join(data for (data,) in rows), POINT)
            first += len(points)
            yield points

    def add(self, worker: int, points: Records) -> Added:
        first, hashes = len(self), points["hash"]
        earlier = self._index.find(hashes)
        digests, counts = np.unique(hashes, return_counts=True)
        shared = np.hstack([digests[counts > 1], np.array(list(earlier), np.uint64)])

        seen: dict[int, dict[int, int]] = defaultdict(dict)  # hash → seed → number
        for digest, numbers in earlier.items():
            seen[digest] = {int(self.get(number)["seed"]): number for number in numbers}
        repeats: list[int] = []
        matches: list[tuple[int, int]] = []
        for i in np.flatnonzero(np.isin(hashes, shared)).tolist():
            partners, seed = seen[int(hashes[i])], int(points["seed"][i])
            if seed in partners:
                repeats.append(i)
            else:
                number = first + i - len(repeats)
                matches += [(other, number) for other in list(partners.values())[:_MAX_PARTNERS]]
                partners[seed] = number

        stored = np.delete(points, repeats)
        if len(stored):
            self._database.execute(
                "INSERT INTO rho_points VALUES (?, ?, ?)", (first, worker, stored.tobytes())
            )
            self._index.add(stored["hash"], first)
        return Added(stored, matches)

    @cached_property
    def _index(self) -> HashIndex:
        index = HashIndex()
        if hashes := [points["hash"].copy() for points in self.batches(len(self))]:
            index.add(np.hstack(hashes), 0)
        return index
