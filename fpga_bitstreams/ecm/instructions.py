"""The processor's instructions: four bits of operation, four of unit, and three slots a, b, c.

A slot holds a residue below 32·U, where U = 2^16·N, in `words` words. With R = 2^(32·words), that
needs 64·U < R. These are the bounds of kernels/ecm/lazy.h, with U in the place of N.
"""

from enum import IntEnum
from typing import NamedTuple

SLOTS = 128
PROGRAM_WORDS = 2048
TAPE_BITS = 1 << 14
DIGIT_BITS = 16
SPARE_BITS = DIGIT_BITS + 6


class Op(IntEnum):
    HALT = 0
    JUMP = 1  # to the address that a and b make
    BRANCH = 2  # take a bit off the tape, and jump if it is 0; with no bit left, pause here
    MODULUS = 3  # b is 2^-16 modulo N, and c is 4·U
    ADD = 4  # a ← b + c
    SUBTRACT = 5  # a ← b − c + 4·U
    LAUNCH = 6  # the unit, a multiplier, starts on b·c/R
    FETCH = 7  # a ← the unit's product, once it is ready


class Instruction(NamedTuple):
    op: Op
    a: int = 0
    b: int = 0
    c: int = 0
    unit: int = 0

    @classmethod
    def jump(cls, op: Op, address: int) -> "Instruction":
        return cls(op, address & 0xFF, address >> 8)

    def encode(self) -> int:
        return self.op | self.unit << 4 | self.a << 8 | self.b << 16 | self.c << 24
