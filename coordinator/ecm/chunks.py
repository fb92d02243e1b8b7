"""The input, in runs of lines that are sifted together. Only their answers are kept for good."""

from collections.abc import Iterator, Sequence
from hashlib import sha256

from gmpy2 import mpz
from msgspec import Struct, json

from rhomill.coordinator.database import Database
from rhomill.coordinator.ecm.composites import Parts, parts_of

SCHEMA = """
CREATE TABLE ecm_chunks (
    id INTEGER PRIMARY KEY,
    lines INTEGER NOT NULL,
    digest BLOB NOT NULL,
    size INTEGER NOT NULL,
    sifted INTEGER NOT NULL DEFAULT 0,
    worker INTEGER REFERENCES workers,
    level REAL,
    content TEXT NOT NULL
);
CREATE INDEX ecm_unsifted_chunks ON ecm_chunks (worker, id) WHERE NOT sifted
"""


class Chunk(Struct, frozen=True):
    """A pair has one label and two numbers. Once sifted, each number has its parts."""

    labels: list[str]
    numbers: list[str]
    errors: list[str]
    parts: list[Parts] = []
    curves: int = 0  # with `pieces`, a sifting's checkpoint
    pieces: dict[int, list[str]] = {}

    def parts_from(self, pieces: dict[int, list[str]]) -> list[Parts]:
        each = (pieces.get(index, [n]) for index, n in enumerate(self.numbers))
        return [parts_of(mpz(piece) or 1 for piece in texts) for texts in each]


def digest(lines: Sequence[str]) -> bytes:
    return sha256("\n".join(lines).encode()).digest()


class Chunks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, lines: Sequence[str], chunk: Chunk) -> int:
        query = "INSERT INTO ecm_chunks (lines, digest, size, content) VALUES (?, ?, ?, ?)"
        values = len(lines), digest(lines), len(chunk.numbers), json.encode(chunk).decode()
        return self._database.execute(query, values).lastrowid or 0

    def origin(self, number: int) -> tuple[int, bytes] | None:
        """How many lines it was made from, and their digest."""
        rows = self._database.rows("SELECT lines, digest FROM ecm_chunks WHERE id = ?", number)
        return rows[0] if rows else None

    def get(self, number: int, *, sifted: bool) -> Chunk | None:
        query = "SELECT content FROM ecm_chunks WHERE id = ? AND sifted = ?"
        content = self._database.value(query, number, sifted)
        return json.decode(content, type=Chunk) if content else None

    def sifted(self) -> Iterator[Chunk]:
        last = self._database.value("SELECT max(id) FROM ecm_chunks") or 0
        return filter(None, (self.get(number + 1, sifted=True) for number in range(last)))

    def lease(self, worker: int, level: float | None) -> tuple[int, Chunk] | None:
        """The level is the lowest that any worker was asked for."""
        rows = self._database.rows(
            "UPDATE ecm_chunks SET worker = ?, level = min(?2, coalesce(level, ?2)) WHERE id = "
            "(SELECT min(id) FROM ecm_chunks WHERE NOT sifted AND worker IS NULL) "
            "RETURNING id, content",
            worker,
            level,
        )
        return (rows[0][0], json.decode(rows[0][1], type=Chunk)) if rows else None

    def level(self, number: int) -> float:
        return self._database.value("SELECT level FROM ecm_chunks WHERE id = ?", number) or 0.0

    def release(self, worker: int) -> None:
        query = "UPDATE ecm_chunks SET worker = NULL WHERE NOT sifted AND worker = ?"
        self._database.execute(query, (worker,))

    def save(self, number: int, chunk: Chunk) -> None:
        query = "UPDATE ecm_chunks SET content = ? WHERE id = ?"
        self._database.execute(query, (json.encode(chunk).decode(), number))

    def answer(self, number: int, chunk: Chunk) -> None:
        self.save(number, chunk)
        query = "UPDATE ecm_chunks SET sifted = 1, worker = NULL WHERE id = ?"
        self._database.execute(query, (number,))

    def waiting(self) -> int:
        """The numbers that no worker has."""
        query = "SELECT total(size) FROM ecm_chunks WHERE NOT sifted AND worker IS NULL"
        return int(self._database.value(query))
