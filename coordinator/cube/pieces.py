"""The pieces that have been summed."""

from collections.abc import Iterator

from rhomill.coordinator.database import Database
from rhomill.host.cube.tally import Tally
from rhomill.host.cube.units import Records, Summed

SCHEMA = """
CREATE TABLE cube_pieces (
    batch INTEGER NOT NULL,
    number INTEGER NOT NULL,
    worker INTEGER NOT NULL REFERENCES workers,
    records BLOB NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (batch, number)
) WITHOUT ROWID
"""

_ROWS_A_QUERY = 64


class Pieces:
    """A checksum covers the question too. A row that fails it is as good as absent."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, worker: int, result: Summed) -> None:
        row = result.batch, result.number, worker, result.records, result.checksum
        self._database.execute("INSERT OR REPLACE INTO cube_pieces VALUES (?, ?, ?, ?, ?)", row)

    def drop(self, batch: int, number: int) -> bool:
        query = "DELETE FROM cube_pieces WHERE batch = ? AND number = ?"
        return bool(self._database.execute(query, (batch, number)).rowcount)

    def drop_all_of(self, worker: int) -> None:
        self._database.execute("DELETE FROM cube_pieces WHERE worker = ?", (worker,))

    def worker(self, batch: int, number: int) -> int:
        query = "SELECT worker FROM cube_pieces WHERE batch = ? AND number = ?"
        return int(self._database.value(query, batch, number))

    def get(self, tally: Tally, number: int) -> Records | None:
        return next((found for _, found in self._read(tally, number, number + 1)), None)

    def intact(self, tally: Tally) -> Iterator[tuple[int, Records]]:
        """In order."""
        return ((n, found) for n, found in self._read(tally, 0, tally.count) if found is not None)

    def numbers(self, tally: Tally) -> list[int]:
        """Of the damaged ones too."""
        query = "SELECT number FROM cube_pieces WHERE batch = ? AND number < ?"
        rows = self._database.rows(query, tally.number, tally.count)
        return [number for (number,) in rows]

    def _read(self, tally: Tally, first: int, end: int) -> Iterator[tuple[int, Records | None]]:
        query = """SELECT number, CAST(records AS BLOB), checksum FROM cube_pieces
            WHERE batch = ? AND number >= ? AND number < ? ORDER BY number LIMIT ?"""
        while rows := self._database.rows(query, tally.number, first, end, _ROWS_A_QUERY):
            for number, data, checksum in rows:
                intact = tally.answers(number, data, checksum)
                yield number, tally.records(number, data) if intact else None
            first = rows[-1][0] + 1
