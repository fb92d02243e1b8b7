"""Sums pieces on a device, a launch at a time."""

from collections.abc import Iterator, Sequence
from math import ceil
from time import perf_counter

import numpy as np

from rhomill.host.cube.cipher import Cipher
from rhomill.host.cube.recipe import Cube, Recipe, circuit_of
from rhomill.host.cube.units import Piece, Records, bits_of, head_words, words_of
from rhomill.kernels.cube.source import LANE_BITS, MAX_STEP_BITS, CubeSource, cube_source
from rhomill.kernels.target import Target
from rhomill.workers.devices.cache import remembered
from rhomill.workers.devices.device import Buffer, Device

_TURNS = 8  # words of strands for each thread, at least, so that few threads idle at the end


def source_for(
    cipher: Cipher, recipe: Recipe, target: Target, cube: Cube | None = None, free: int = 0
) -> CubeSource:
    """For any cube; or for pieces of this one, in which its first `free` variables vary."""
    variables = cube.variables[:free] if cube else ()
    return remembered(
        CubeSource,
        (recipe, target, cube, free),
        lambda: cube_source(circuit_of(cipher, recipe, cube), recipe.sub_sums, target, variables),
    )


class CubeKernel:
    def __init__(self, device: Device, recipe: Recipe, source: CubeSource) -> None:
        self.device, self.recipe, self.inner = device, recipe, source.inner
        self._program = device.load(source.text)
        self._memory = device.allocate(device.target.buffer_bytes(device.threads, source.own_words))
        self._next = device.allocate(4)
        self._parts = device.target.lanes // 32
        self._steps_a_launch = float(device.threads << LANE_BITS)

    @property
    def strands(self) -> int:
        """The number that run at once."""
        return self.device.threads * self._parts

    def summing(
        self, piece: Piece, records: Records, step_bits: int | None = None
    ) -> Iterator[int]:
        """Fill in the piece's blank records. It pauses, with their points, as launches start."""
        device, order = self.device, self._order(piece.cubes[0].variables)
        step_bits = self._step_bits(piece) if step_bits is None else step_bits
        strand_bits = min(piece.dimension, LANE_BITS) + step_bits
        words = ceil((piece.points >> strand_bits) / self._parts)
        results: Buffer = device.upload(records)
        tables = device.upload(self._cubes(piece, order)), device.upload(self._secrets(piece))
        sizes = len(piece.keys), piece.dimension, step_bits, records.shape[2], piece.tabulate

        done = 0
        while done < words:
            turns = max(1, round(self._steps_a_launch / device.threads) >> step_bits)
            count = min(words - done, turns * device.threads)
            end = min((done + count) * self._parts, piece.points >> strand_bits)
            start = perf_counter()
            device.write(self._next, np.array([done], np.uint32))
            buffers = self._memory, results, self._next, *tables
            numbers = map(np.uint32, (end, *sizes))
            device.launch(self._program, "sum_cubes", device.threads, *buffers, *numbers)
            yield end - done * self._parts << strand_bits
            device.read(results, records[:0])
            rate = (count << step_bits) / (perf_counter() - start)
            self._steps_a_launch = rate * device.launch_seconds
            done += count
        device.read(results, records)
        if self.recipe.sub_sums:
            self._restate_sub_sums(records, order)

    def sum_piece(self, piece: Piece, step_bits: int | None = None) -> Records:
        records = piece.blank(self.recipe)
        for _ in self.summing(piece, records, step_bits):
            pass
        return records

    def _order(self, variables: Sequence[int]) -> list[int]:
        """The places of the variables, as the kernel takes them."""
        inner = [variables.index(variable) for variable in self.inner]
        others = [place for place in range(len(variables)) if place not in inner]
        return others[:LANE_BITS] + inner + others[LANE_BITS:]

    def _step_bits(self, piece: Piece) -> int:
        spare = (piece.points >> LANE_BITS) // (_TURNS * self.strands)
        most = 0 if piece.tabulate else min(MAX_STEP_BITS, piece.dimension - LANE_BITS)
        return max(0, min(most, spare.bit_length() - 1))

    def _cubes(self, piece: Piece, order: list[int]) -> Records:
        ivs = np.zeros((len(piece.cubes), self.recipe.iv_bits), np.uint8)
        for iv, cube in zip(ivs, piece.cubes, strict=True):
            iv[[*cube.ones]] = 1
        variables = np.array([cube.variables for cube in piece.cubes], np.uint32)
        return np.ascontiguousarray(np.hstack([words_of(ivs), variables[:, order]]))

    def _secrets(self, piece: Piece) -> Records:
        size, guess = self.recipe.key_bits, self.recipe.guess or 0
        octets = np.frombuffer(b"".join(piece.keys), np.uint8).reshape(len(piece.keys), -1)
        bits = np.zeros((len(octets), self.recipe.secret_bits), np.uint8)
        bits[:, -size:] = [guess >> i & 1 for i in range(size)]
        bits[:, :size] = np.unpackbits(octets, axis=1, count=size, bitorder="little")
        return words_of(bits)

    def _restate_sub_sums(self, records: Records, order: list[int]) -> None:
        """In the piece's order of variables, and over the halves in which they are 0."""
        head = head_words(self.recipe)
        sums = bits_of(records[..., 1:head], self.recipe.width)
        halves = np.zeros((*sums.shape, 32), np.uint8)
        halves[..., order] = bits_of(records[..., head:, None], len(order)) ^ sums[..., None]
        records[..., head:] = words_of(halves)[..., 0]
