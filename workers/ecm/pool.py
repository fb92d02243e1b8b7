"""Composites in the lanes of a mill, all on the same curve, grouped by the limbs that they need."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import compress
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rhomill.host.ecm.bounds import Bounds
from rhomill.host.ecm.rows import KERNEL_BITS, Rows, pack, unpack, words_for
from rhomill.workers.ecm.mill import Mill
from rhomill.workers.ecm.steps import Steps

Piece: TypeAlias = tuple[int, int]  # the index of its owner, and an odd number above 1

_STRIKES = 3  # curves that find all of a piece at once, before it is set aside for lower bounds


class _Shelf:
    def __init__(self, bits: int) -> None:
        self.bits = bits
        self.rows: Rows = np.empty((0, words_for(bits)), np.uint64)
        self.owners, self.sizes, self.strikes = np.empty((3, 0), np.intp)

    def add(self, pieces: list[Piece]) -> None:
        owners, numbers = zip(*pieces, strict=True)
        self.rows = np.concatenate([self.rows, pack(numbers, self.rows.shape[1])])
        self.owners = np.append(self.owners, owners)
        self.sizes = np.append(self.sizes, [number.bit_length() for number in numbers])
        self.strikes = np.append(self.strikes, np.zeros(len(pieces), np.intp))

    def remove(self, leaving: NDArray[np.bool_]) -> list[Piece]:
        if not leaving.any():
            return []
        pieces = list(zip(self.owners[leaving].tolist(), unpack(self.rows[leaving]), strict=True))
        staying = np.flatnonzero(~leaving)
        self.rows, self.owners = self.rows[staying], self.owners[staying]
        self.sizes, self.strikes = self.sizes[staying], self.strikes[staying]
        return pieces


class Pool:
    def __init__(self, mill: Mill) -> None:
        self._mill = mill
        self._shelves: dict[int, _Shelf] = {}
        self.stuck: list[Piece] = []

    def __bool__(self) -> bool:
        return any(len(shelf.rows) for shelf in self._shelves.values())

    def add(self, pieces: Iterable[Piece]) -> None:
        for bits, group in by_size(self._mill, pieces).items():
            self._shelves.setdefault(bits, _Shelf(bits)).add(group)

    def remove(self, above_bits: float = 0) -> list[Piece]:
        shelves = self._shelves.values()
        return [piece for shelf in shelves for piece in shelf.remove(shelf.sizes > above_bits)]

    def run_curve(self, parameter: int, bounds: Bounds) -> Steps[list[Piece]]:
        """What splits leaves the pool, and is returned as two pieces."""
        halves: list[Piece] = []
        for shelf in [shelf for shelf in self._shelves.values() if len(shelf.rows)]:
            finds = yield from self._mill.whole_curve(shelf.rows, shelf.bits, parameter, *bounds)
            lanes, leaving = list(finds), np.zeros(len(shelf.rows), bool)
            owners, numbers = shelf.owners[lanes].tolist(), unpack(shelf.rows[lanes])
            for lane, owner, n, divisor in zip(lanes, owners, numbers, finds.values(), strict=True):
                if divisor < n:
                    halves += (owner, divisor), (owner, n // divisor)
                elif shelf.strikes[lane] < _STRIKES:
                    shelf.strikes[lane] += 1
                    continue
                else:
                    self.stuck.append((owner, n))
                leaving[lane] = True
            shelf.remove(leaving)
        return halves


def by_size(mill: Mill, pieces: Iterable[Piece]) -> dict[int, list[Piece]]:
    by_bits, groups = defaultdict[int, list[Piece]](list), defaultdict[int, list[Piece]](list)
    for piece in pieces:
        by_bits[piece[1].bit_length()].append(piece)
    for bits, group in by_bits.items():
        assert bits <= KERNEL_BITS
        groups[mill.size_class(bits)] += group
    return groups


def sort_primes(mill: Mill, pieces: Iterable[Piece]) -> Steps[tuple[list[Piece], list[Piece]]]:
    """Those that look prime, and those that are composite."""
    primes: list[Piece] = []
    composites: list[Piece] = []
    for bits, group in by_size(mill, pieces).items():
        looks = yield from mill.look_prime(pack([n for _, n in group], words_for(bits)), bits)
        primes += compress(group, looks.tolist())
        composites += compress(group, (~looks).tolist())
    return primes, composites
