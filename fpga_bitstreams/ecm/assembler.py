"""Turns Python arithmetic on residues, in blocks that the tape steers, into a program."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from rhomill.fpga_bitstreams.ecm.instructions import (
    DIGIT_BITS,
    PROGRAM_WORDS,
    SLOTS,
    Instruction,
    Op,
)
from rhomill.fpga_bitstreams.ecm.processor import EcmShape
from rhomill.fpga_bitstreams.ecm.schedule import allocate, schedule
from rhomill.kernels.ecm import instructions as kernel
from rhomill.kernels.ecm.assembler import Emitter, Value

_OPS = {kernel.Op.ADD: Op.ADD, kernel.Op.SUBTRACT: Op.SUBTRACT, kernel.Op.MULTIPLY: Op.LAUNCH}


class Assembler(Emitter):
    """Only variables outlive a block. The first four slots are the host's: see `constants`."""

    def __init__(self, shape: EcmShape) -> None:
        self.free = deque(maxlen=0)  # slots are given out once a block is in its final order
        self._shape, self._temporaries, self._variables = shape, count(SLOTS), 0
        self._block: list[Instruction] = []
        self._code: list[Instruction] = []
        self._inverse, self._multiple, self.one, self.zero = (self.variable(1) for _ in range(4))

    def reserve(self, count: int) -> int:
        return next(self._temporaries)

    def emit(self, op: kernel.Op, a: int = 0, b: int = 0, c: int = 0, d: int = 0) -> None:
        self._block.append(Instruction(_OPS[op], a, b, c))

    def constant(self, number: int) -> Value:
        return (self.zero, self.one)[number]

    def variable(self, bound: int = 2) -> Value:
        """The next slot in order, for a residue below `bound` times U."""
        value = Value(self, bound)
        value.slot, self._variables = self._variables, self._variables + 1
        return value

    def set(self, variable: Value, value: Value) -> None:
        """A value that has just been computed is made in place, and is the variable from then."""
        value = value.within(variable.bound)
        if value.slot < SLOTS or self._block[-1].a != value.slot:
            self._block.append(Instruction(Op.ADD, variable.slot, value.slot, self.zero.slot))
        else:
            self._block[-1] = self._block[-1]._replace(a=variable.slot)
            value.slot = variable.slot

    @contextmanager
    def routine(self) -> Iterator[int]:
        """Gives the address to start it at."""
        yield self._append(Instruction(Op.MODULUS, 0, self._inverse.slot, self._multiple.slot))
        self._append(Instruction(Op.HALT))

    @contextmanager
    def when(self) -> Iterator[None]:
        """Runs the body if the tape's next bit is 1."""
        branch = self._append(Instruction(Op.BRANCH))
        yield
        self._land(branch)

    @contextmanager
    def loop(self) -> Iterator[None]:
        """Runs the body again for as long as the tape's next bit is 1."""
        branch = self._append(Instruction(Op.BRANCH))
        yield
        self._append(Instruction.jump(Op.JUMP, branch))
        self._land(branch)

    def cases(self) -> Iterator[int]:
        """As `for bit in cases()`: the body is assembled twice, and the tape's next bit picks."""
        branch = self._append(Instruction(Op.BRANCH))
        yield 1
        skip = self._append(Instruction(Op.JUMP))
        self._land(branch)
        yield 0
        self._land(skip)

    def finish(self) -> list[int]:
        assert len(self._code) <= PROGRAM_WORDS, "the program is too long"
        return [instruction.encode() for instruction in self._code]

    def _end_block(self) -> None:
        self._code += allocate(schedule(self._block, self._shape), self._variables)
        self._block = []

    def _append(self, instruction: Instruction) -> int:
        self._end_block()
        self._code.append(instruction)
        return len(self._code) - 1

    def _land(self, jump: int) -> None:
        self._end_block()
        self._code[jump] = Instruction.jump(self._code[jump].op, len(self._code))


def constants(n: int, shape: EcmShape) -> list[int]:
    """What the first four slots must hold."""
    return [pow(2, -DIGIT_BITS, n), 4 * n << DIGIT_BITS, to_residue(1, n, shape), 0]


def to_residue(number: int, n: int, shape: EcmShape) -> int:
    return (number << 32 * shape.words) % n
