"""What coordinator and workers tell each other about cubes."""

from hashlib import sha256
from typing import Annotated, TypeAlias
from zlib import crc32

import numpy as np
from msgspec import Meta, Struct, json
from numpy.typing import NDArray

from rhomill.host.cube.recipe import Cube, Recipe

MAX_PIECE_BITS = 32  # seconds on a core, so that a stop loses little and `verify` can redo one

Records: TypeAlias = NDArray[np.uint32]
Count: TypeAlias = Annotated[int, Meta(ge=0, le=(1 << 63) - 1)]


class Piece(Struct, frozen=True, tag=True):
    """Each of these cubes, which have one dimension, under each key. docs/formats.md has more."""

    batch: int
    number: int
    cubes: list[Cube]
    keys: list[bytes]
    tabulate: bool = False

    @property
    def dimension(self) -> int:
        return len(self.cubes[0].variables)

    @property
    def points(self) -> int:
        return len(self.cubes) * len(self.keys) << self.dimension

    def checksum(self, records: bytes) -> int:
        """Of the question as well as its answer."""
        return crc32(b"".join([json.encode(self.cubes), *self.keys, records]))

    def blank(self, recipe: Recipe) -> Records:
        """A record for each cube and key: the count of ones, the sums, and sub-sums or a table."""
        words = record_words(recipe, self.dimension, self.tabulate)
        return np.zeros((len(self.cubes), len(self.keys), words), "<u4")


def fingerprint(records: bytes) -> bytes:
    """What an audit compares."""
    return sha256(records).digest()


def head_words(recipe: Recipe) -> int:
    return 1 + -(-recipe.width // 32)


def record_words(recipe: Recipe, dimension: int, tabulate: bool) -> int:
    tail = max(1, 1 << dimension >> 5) if tabulate else recipe.width * recipe.sub_sums
    return head_words(recipe) + tail


def bits_of(words: Records, count: int) -> NDArray[np.uint8]:
    """Along the last axis, least significant first."""
    octets = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=count, bitorder="little")


def words_of(bits: NDArray[np.uint8]) -> Records:
    padding = [(0, 0)] * (bits.ndim - 1) + [(0, -bits.shape[-1] % 32)]
    octets = np.packbits(np.pad(bits, padding), axis=-1, bitorder="little")
    return np.ascontiguousarray(octets).view("<u4")


class CubeRequest(Struct, frozen=True, tag=True):
    points: Count  # any number above 0 gets a whole piece
    idle: bool


class Summed(Struct, frozen=True, tag=True):
    batch: Count
    number: Count
    records: bytes
    checksum: Count


class Visited(Struct, frozen=True, tag=True):
    """Points since the last report, which give the worker's rate."""

    points: Count


CubeResult: TypeAlias = Summed | Visited
