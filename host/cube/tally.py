"""Cuts a batch of sums into pieces, and adds the pieces up."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rhomill.host.cube.job import CubePlan
from rhomill.host.cube.notation import key_bytes
from rhomill.host.cube.recipe import Cube
from rhomill.host.cube.units import Piece, Records, bits_of, head_words, record_words

# These fix what a piece's number means, so they are part of the database's format.
_TABLE_PIECE_BITS = 22
_PIECE_WORDS = 1 << 18
_PIECE_SUMS = 1 << 14


class Batch(NamedTuple):
    """Each of these cubes, which have one dimension, under each key."""

    cubes: Sequence[Cube]
    keys: Sequence[int]
    tabulate: bool = False  # keep the output at every point


class Tally:
    """The arrays go by cube and key, and then by output. Bit j of a sub-sum is for variable j."""

    def __init__(self, plan: CubePlan, number: int, batch: Batch) -> None:
        self.recipe, self.number, self.batch = plan.recipe, number, batch
        self.dimension = len(batch.cubes[0].variables)
        most = _TABLE_PIECE_BITS if batch.tabulate else plan.piece_bits
        self._free = min(self.dimension, most)
        self._fixed = self.dimension - self._free
        self._words = record_words(plan.recipe, self._free, batch.tabulate)
        each = min(1 << most - self._free, _PIECE_WORDS // self._words, _PIECE_SUMS)
        self._cubes_each, self._keys_each = max(1, each // len(batch.keys)), each
        self._key_blocks = -(-len(batch.keys) // each)
        self.count = -(-len(batch.cubes) // self._cubes_each) * self._key_blocks << self._fixed
        self.missing, self.points = self.count, 0

        shape, width = (len(batch.cubes), len(batch.keys)), plan.recipe.width
        self._pieces_in = np.zeros(shape, np.int64)
        self.sums = np.zeros((*shape, width), np.uint8)
        self.sub_sums = np.zeros((*shape, width * plan.recipe.sub_sums), np.uint64)
        self.table = np.zeros((*shape, max(1, 1 << self.dimension >> 5) * batch.tabulate), "<u4")

    @property
    def total_points(self) -> int:
        return self._pieces_in.size << self.dimension

    def finished(self) -> list[list[int]]:
        """The places of the cube and the key, for each sum that has all its pieces."""
        places: list[list[int]] = np.argwhere(self._pieces_in == 1 << self._fixed).tolist()
        return places

    def zeros(self) -> tuple[int, int]:
        """Of the finished sums, with one for each output: how many are 0, and how many in all."""
        sums = self.sums[self._pieces_in == 1 << self._fixed]
        return sums.size - int(np.count_nonzero(sums)), sums.size

    def is_whole(self, number: int) -> bool:
        """Whether the sums that this piece belongs to are finished."""
        return bool((self._pieces_in[self._place(number)] == 1 << self._fixed).all())

    def piece(self, number: int) -> Piece:
        """The low bits of its number set the last variables of a cube that is too large for one."""
        cubes, keys = self._place(number)
        parts = []
        for cube in self.batch.cubes[cubes]:
            ones = (v for j, v in enumerate(cube.variables[self._free :]) if number >> j & 1)
            parts.append(Cube(cube.variables[: self._free], (*cube.ones, *ones)))
        size = key_bytes(self.recipe.key_bits)
        secrets = [key.to_bytes(size, "little") for key in self.batch.keys[keys]]
        return Piece(self.number, number, parts, secrets, self.batch.tabulate)

    def answers(self, number: int, data: bytes, checksum: int) -> bool:
        return number < self.count and self.piece(number).checksum(data) == checksum

    def records(self, number: int, data: bytes) -> Records | None:
        """None unless they have the right size, and each count of ones agrees with its sums."""
        shape = self._pieces_in[self._place(number)].shape
        if len(data) != 4 * self._words * shape[0] * shape[1]:
            return None
        records = np.frombuffer(data, "<u4").reshape(*shape, self._words)
        ones = np.bitwise_count(records[..., 1 : head_words(self.recipe)]).sum(axis=2)
        return None if ((records[..., 0] ^ ones) & 1).any() else records

    def add(self, number: int, records: Records, times: int = 1) -> None:
        """With `times` -1, take the piece out again."""
        place, head = self._place(number), head_words(self.recipe)
        setting, tail = number % (1 << self._fixed), records[..., head:]
        sums = bits_of(records[..., 1:head], self.recipe.width)
        self.sums[place] ^= sums
        if self.batch.tabulate:
            self.table[place][..., setting * tail.shape[2] :][..., : tail.shape[2]] ^= tail
        elif self.recipe.sub_sums:
            zeros = np.uint64(((1 << self._fixed) - 1 - setting) << self._free)
            self.sub_sums[place] ^= sums * zeros | tail
        self._pieces_in[place] += times
        self.missing -= times
        self.points += times * records.shape[0] * records.shape[1] << self._free

    def _place(self, number: int) -> tuple[slice, slice]:
        row, column = divmod(number >> self._fixed, self._key_blocks)
        cubes, keys = self._cubes_each, self._keys_each
        return slice(row * cubes, (row + 1) * cubes), slice(column * keys, (column + 1) * keys)
