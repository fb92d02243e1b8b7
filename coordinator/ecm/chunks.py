"""The input, in runs of lines that are sifted together."""

from collections.abc import Iterator, Sequence
from hashlib import sha256

from gmpy2 import mpz
from msgspec import Struct, json, structs

from rhomill.coordinator.database import Database
from rhomill.coordinator.ecm.composites import Parts, parts_of
from rhomill.coordinator.ecm.units import SEVERAL

# The input is kept, so that a quarantined worker's chunks can be sifted again.
SCHEMA = """
CREATE TABLE ecm_inputs (id INTEGER PRIMARY KEY, content TEXT NOT NULL);
CREATE TABLE ecm_chunks (
    id INTEGER PRIMARY KEY REFERENCES ecm_inputs,
    lines INTEGER NOT NULL,
    digest BLOB NOT NULL,
    size INTEGER NOT NULL,
    sifted INTEGER NOT NULL DEFAULT 0,
    worker INTEGER REFERENCES workers,
    level REAL,
    author INTEGER,
    checkpoint TEXT,
    answer TEXT
);
CREATE INDEX ecm_unsifted_chunks ON ecm_chunks (worker, id) WHERE NOT sifted
"""


class Chunk(Struct, frozen=True):
    """A pair has one label and two numbers. Once sifted, each number has its parts."""

    labels: list[str]
    numbers: list[str]
    errors: list[str]
    parts: list[Parts] = []
    undecided: int = 0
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
        query = "INSERT INTO ecm_inputs VALUES (NULL, ?)"
        number = self._database.execute(query, (json.encode(chunk).decode(),)).lastrowid or 0
        query = "INSERT INTO ecm_chunks (id, lines, digest, size) VALUES (?, ?, ?, ?)"
        self._database.execute(query, (number, len(lines), digest(lines), len(chunk.numbers)))
        return number

    def origin(self, number: int) -> tuple[int, bytes] | None:
        """How many lines it was made from, and their digest."""
        rows = self._database.rows("SELECT lines, digest FROM ecm_chunks WHERE id = ?", number)
        return rows[0] if rows else None

    def input(self, number: int) -> Chunk:
        query = "SELECT content FROM ecm_inputs WHERE id = ?"
        return json.decode(self._database.value(query, number), type=Chunk)

    def get(self, number: int, *, sifted: bool) -> Chunk | None:
        query = "SELECT checkpoint, answer FROM ecm_chunks WHERE id = ? AND sifted = ?"
        for checkpoint, answer in self._database.rows(query, number, sifted):
            if sifted:
                return json.decode(answer, type=Chunk)
            saved = json.decode(checkpoint or "[0,{}]", type=tuple[int, dict[int, list[str]]])
            return structs.replace(self.input(number), curves=saved[0], pieces=saved[1])
        return None

    def sifted(self) -> Iterator[Chunk]:
        last = self._database.value("SELECT max(id) FROM ecm_chunks") or 0
        return filter(None, (self.get(number + 1, sifted=True) for number in range(last)))

    def sifted_by(self, worker: int) -> list[int]:
        query = "SELECT id FROM ecm_chunks WHERE sifted AND author = ?"
        return [number for (number,) in self._database.rows(query, worker)]

    def lease(self, worker: int, level: float | None) -> int | None:
        """The level is the lowest that any worker was asked for."""
        number: int | None = self._database.value(
            "UPDATE ecm_chunks SET worker = ?, level = min(?2, coalesce(level, ?2)) WHERE id = "
            "(SELECT min(id) FROM ecm_chunks WHERE NOT sifted AND worker IS NULL) RETURNING id",
            worker,
            level,
        )
        return number

    def level(self, number: int) -> float | None:
        level: float | None = self._database.value(
            "SELECT level FROM ecm_chunks WHERE id = ?", number
        )
        return level

    def is_only_by(self, number: int, worker: int) -> bool:
        query = "SELECT author FROM ecm_chunks WHERE id = ?"
        return self._database.value(query, number) in (None, worker)

    def release(self, worker: int) -> None:
        query = "UPDATE ecm_chunks SET worker = NULL WHERE NOT sifted AND worker = ?"
        self._database.execute(query, (worker,))

    def save(self, number: int, worker: int, curves: int, pieces: dict[int, list[str]]) -> None:
        self._database.execute(
            "UPDATE ecm_chunks SET checkpoint = ?, author = iif(author != ?2, ?3, ?2) WHERE id = ?",
            (json.encode((curves, pieces)).decode(), worker, SEVERAL, number),
        )

    def forget_saves(self, worker: int) -> None:
        query = "UPDATE ecm_chunks SET checkpoint = NULL WHERE NOT sifted AND author IN (?, ?)"
        self._database.execute(query, (worker, SEVERAL))

    def answer(self, number: int, chunk: Chunk, author: int | None) -> None:
        self._database.execute(
            "UPDATE ecm_chunks SET sifted = 1, worker = NULL, checkpoint = NULL, answer = ?,"
            " author = coalesce(?, author) WHERE id = ?",
            (json.encode(chunk).decode(), author, number),
        )

    def reopen(self, number: int) -> None:
        query = "UPDATE ecm_chunks SET sifted = 0, answer = NULL, author = NULL WHERE id = ?"
        self._database.execute(query, (number,))

    def waiting(self) -> int:
        """The numbers that no worker has."""
        query = "SELECT total(size) FROM ecm_chunks WHERE NOT sifted AND worker IS NULL"
        return int(self._database.value(query))
