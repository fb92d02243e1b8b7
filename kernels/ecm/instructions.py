"""The kernel's instructions: 8 bits of operation, then four 14-bit fields a, b, c and d."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

MAX_SLOTS = 1 << 14
IMMEDIATE_BITS = 28  # c and d together
PRODUCT_SLOT = 0
MARK_COST = 1024


class Op(IntEnum):
    """In machine.h's order. A letter stands for the slot that its field names."""

    LOAD = 0  # a ← the lane's input number b, as it is; input 0 is N
    STORE = 1  # output number b ← a, modulo N
    CONSTANT = 2  # a ← the immediate, as it is
    R_SQUARED = 3  # a ← R² modulo N
    COPY = 4  # a ← b
    CHOOSE = 5  # a ← b, in the lanes where c has bit number d set
    ADD = 6  # a ← b + c
    SUBTRACT = 7  # a ← b − c
    MULTIPLY = 8  # a ← b·c/R
    GCD = 9  # a ← gcd(b, N)
    INVERT = 10  # a ← gcd(b, N), and d ← c/b
    WINDOW = 11  # double the Edwards point at a, b times; add table entry c, if any, negated if d
    LADDER = 12  # b steps, by the immediate's bits, on x, a24 and the two points that start at a
    CHAIN = 13  # the Montgomery point at a ← those at b + c, whose difference is at d
    PAIRS = 14  # the product slot is multiplied by (a − b)·(c − d)/R²


def encode(op: Op, a: int = 0, b: int = 0, c: int = 0, d: int = 0) -> int:
    """An immediate goes in as `c`."""
    return op | a << 8 | b << 22 | c << 36 | d << 50


def decode(word: int) -> tuple[int, int, int, int, int]:
    return word & 0xFF, word >> 8 & 0x3FFF, word >> 22 & 0x3FFF, word >> 36 & 0x3FFF, word >> 50


@dataclass(frozen=True, eq=False)
class Program:
    words: NDArray[np.uint64]
    slots: int
    outputs: int
    cost: int  # in products
    marks: NDArray[np.intp]  # the instructions at each MARK_COST products, and the end


# In products: what an instruction costs, and what each step in its field b adds.
_COSTS = {Op.R_SQUARED: 50, Op.GCD: 100, Op.INVERT: 250, Op.WINDOW: 8, Op.CHAIN: 6, Op.PAIRS: 2}
_STEP_COSTS = {Op.WINDOW: 7, Op.LADDER: 10}


def link(words: NDArray[np.uint64], slots: int, outputs: int) -> Program:
    ops, steps = words.astype(np.uint8), (words >> 22).astype(np.int32) & 0x3FFF
    fixed = np.array([_COSTS.get(op, op is Op.MULTIPLY) for op in Op], np.int32)
    each = np.array([_STEP_COSTS.get(op, 0) for op in Op], np.int32)
    spent = np.cumsum(fixed[ops] + each[ops] * steps)
    marks = np.searchsorted(spent, np.arange(0, spent[-1] + 1, MARK_COST))
    return Program(words, slots, outputs, int(spent[-1]), np.append(marks, len(words)))
