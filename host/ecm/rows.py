"""Numbers as devices and checkpoints hold them: rows of 64-bit words, lowest first."""

from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Rows: TypeAlias = NDArray[np.uint64]

KERNEL_BITS = 1024  # larger numbers run on GMP


def words_for(bits: int) -> int:
    return -(-bits // 64)


def pack(numbers: Iterable[int], words: int) -> Rows:
    data = b"".join([number.to_bytes(8 * words, "little") for number in numbers])
    return np.frombuffer(data, "<u8").reshape(-1, words)


def unpack(rows: Rows) -> list[int]:
    data, size = rows.tobytes(), 8 * rows.shape[-1]
    return [int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size)]


def differ_from(rows: Rows, word: int) -> NDArray[np.bool_]:
    return np.asarray(reduce(or_, rows.T[1:], rows[:, 0] ^ word) != 0)


def bit_lengths(rows: Rows) -> NDArray[np.intp]:
    bits = np.zeros(len(rows), np.intp)
    for i, half in enumerate(rows.view("<u4").T):
        np.copyto(bits, np.frexp(half)[1] + 32 * i, where=half > 0)
    return bits
