"""Many numbers in the lanes of a mill, all on the same curve. Nothing here loops over numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rhomill.host.ecm.bounds import Bounds
from rhomill.host.ecm.rows import Rows, bit_lengths, pack, unpack, words_for
from rhomill.host.errors import RhomillError
from rhomill.kernels.native import divide_exactly
from rhomill.workers.ecm.mill import Mill
from rhomill.workers.ecm.steps import Steps

Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

_STRIKES = 4  # curves that find all of a piece at once, before it is set aside for lower bounds


@dataclass(frozen=True)
class Pieces:
    """Divisors of some numbers, each with the index of its owner."""

    owners: Indices
    rows: Rows
    bits: Indices
    strikes: Indices

    @classmethod
    def of(cls, owners: Sequence[int] | Indices, rows: Rows) -> Self:
        return cls(
            np.asarray(owners, np.intp), rows, bit_lengths(rows), np.zeros(len(rows), np.intp)
        )

    @classmethod
    def join(cls, *parts: "Pieces") -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def like(self, pairs: Sequence[tuple[int, int]]) -> Self:
        """Other owners and numbers, in rows as wide as these."""
        return self.of([i for i, _ in pairs], pack([n for _, n in pairs], self.rows.shape[1]))

    def __len__(self) -> int:
        return len(self.owners)

    def __getitem__(self, mask: Mask) -> Self:
        lanes = np.flatnonzero(mask)
        return type(self)(*(column.take(lanes, axis=0) for column in vars(self).values()))

    def pairs(self) -> Iterator[tuple[int, int]]:
        return zip(self.owners.tolist(), unpack(self.rows), strict=True)

    def by_size(self, mill: Mill) -> Iterator[tuple[int, Indices, Rows]]:
        """The bits, lanes and numbers of each limb count."""
        low, most = 0, int(self.bits.max(initial=0))
        while low < most:
            high = mill.size_class(low + 1)
            if len(lanes := np.flatnonzero((low < self.bits) & (self.bits <= high))):
                yield high, lanes, self.rows.take(lanes, axis=0)[:, : words_for(high)]
            low = high


def run_curve(
    mill: Mill, pieces: Pieces, parameter: int, bounds: Bounds
) -> Steps[tuple[Pieces, Pieces, Pieces]]:
    """Of these odd composites: those that stay, both halves of those that split, and the stuck."""
    divisors = np.zeros_like(pieces.rows)
    for bits, lanes, rows in pieces.by_size(mill):
        divisors[lanes, : rows.shape[1]] = yield from mill.whole_curve(
            rows, bits, parameter, *bounds
        )
    found = Pieces.of(pieces.owners, divisors)
    is_whole = found.bits == pieces.bits
    is_split = (found.bits > 1) & ~is_whole
    pieces.strikes[is_whole] += 1
    is_stuck = pieces.strikes >= _STRIKES

    found, split = found[is_split], pieces[is_split]
    divide_exactly(split.rows, found.rows)
    rest = Pieces.of(split.owners, split.rows)
    if (found.bits + rest.bits > split.bits + 1).any():
        raise RhomillError("it found a factor that is none, so its arithmetic is faulty.")
    return pieces[~is_split & ~is_stuck], Pieces.join(found, rest), pieces[is_stuck]


def look_prime(mill: Mill, pieces: Pieces) -> Steps[Mask]:
    looks = np.zeros(len(pieces), bool)
    for bits, lanes, rows in pieces.by_size(mill):
        looks[lanes] = yield from mill.look_prime(rows, bits)
    return looks
