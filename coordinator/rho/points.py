"""Distinguished points, in the order of their arrival. None is ever changed or deleted."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rhomill.coordinator.database import Database
from rhomill.host.rho.records import POINT, Records

# A row with a `least_seed` has short records, whose seeds count up from it.
SCHEMA = """
CREATE TABLE rho_points (
    first INTEGER PRIMARY KEY,
    worker INTEGER NOT NULL REFERENCES workers,
    least_seed BLOB,
    points BLOB NOT NULL
);
CREATE TABLE rho_discards (number INTEGER PRIMARY KEY)
"""

_SHORT = np.dtype([("hash", "<u8"), ("seed", "<u4"), ("length", "<u4")])
_ROW_BYTES = 976  # four rows fill one of SQLite's pages, and a larger row can waste half of one
_ROWS_A_READ = 1024
_QUARANTINED = "SELECT id FROM workers WHERE quarantine NOT NULL"


class Stored(NamedTuple):
    point: Records
    worker: int


class Points:
    """Numbered from 0. A point counts unless it is discarded or its worker is quarantined."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def __len__(self) -> int:
        query = "SELECT first, least_seed, points FROM rho_points ORDER BY first DESC LIMIT 1"
        return sum(first + len(_unpack(*row)) for first, *row in self._database.rows(query))

    def append(self, worker: int, points: Records) -> int:
        """Gives the first one's number."""
        first, least = len(self), points["seed"].min()
        packed, offsets = points, points["seed"] - least
        if is_short := max(offsets.max(), points["length"].max()) < 1 << 32:
            packed = points.astype(_SHORT)
            packed["seed"] = offsets
        size, base = _ROW_BYTES // packed.itemsize, least.tobytes() if is_short else None
        starts = range(0, len(points), size)
        rows = ((first + i, worker, base, packed[i : i + size].tobytes()) for i in starts)
        self._database.execute_many("INSERT INTO rho_points VALUES (?, ?, ?, ?)", rows)
        return first

    def get(self, number: int) -> Stored | None:
        """None if it no longer counts."""
        rows = self._database.rows(
            "SELECT first, worker, least_seed, points FROM"
            " (SELECT * FROM rho_points WHERE first <= ?1 ORDER BY first DESC LIMIT 1)"
            " JOIN workers ON id = worker"
            " WHERE quarantine IS NULL AND ?1 NOT IN (SELECT number FROM rho_discards)",
            number,
        )
        for first, worker, *row in rows:
            return Stored(_unpack(*row)[number - first], worker)
        return None

    def discard(self, number: int) -> None:
        self._database.execute("INSERT INTO rho_discards VALUES (?)", (number,))

    def read(self, start: int, end: int) -> Iterator[tuple[int, Records, Records]]:
        """In batches: the first one's number, the points, and their workers."""
        query = (
            "SELECT first, worker, least_seed, points FROM rho_points WHERE first < ?2 AND"
            " first >= (SELECT max(first) FROM rho_points WHERE first <= ?1) LIMIT ?3"
        )
        while start < end:
            rows = self._database.rows(query, start, end, _ROWS_A_READ)
            parts = [_unpack(*row[2:]) for row in rows]
            workers = np.repeat([row[1] for row in rows], [*map(len, parts)])
            span = slice(start - rows[0][0], end - rows[0][0])
            points = np.frombuffer(b"".join(part.tobytes() for part in parts), POINT)
            yield start, points[span], workers[span]
            start = rows[0][0] + len(workers)

    def counting(self, start: int, end: int) -> Iterator[Records]:
        """In batches, those that count."""
        quarantined = [worker for (worker,) in self._database.rows(_QUARANTINED)]
        query = "SELECT number - ?1 FROM rho_discards WHERE number BETWEEN ?1 AND ?1 + ?2 - 1"
        for first, points, workers in self.read(start, end):
            counts = ~np.isin(workers, quarantined)
            counts[[place for (place,) in self._database.rows(query, first, len(points))]] = False
            yield points[counts]


def _unpack(least_seed: bytes | None, data: bytes) -> Records:
    if least_seed is None:
        return np.frombuffer(data, POINT)
    points = np.frombuffer(data, _SHORT).astype(POINT)
    points["seed"] += np.frombuffer(least_seed, "<u8")
    return points
