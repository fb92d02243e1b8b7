"""The stages of a batch of curves, one to a lane, on a device or on the reference."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rhomill.host.ecm.family import Family
from rhomill.host.ecm.rows import KERNEL_BITS, Rows, differ_from, pack, unpack, words_for
from rhomill.kernels.ecm import programs
from rhomill.kernels.ecm.instructions import Program
from rhomill.kernels.ecm.source import Arithmetic
from rhomill.workers.devices.device import LAUNCH_SECONDS, Device
from rhomill.workers.devices.tuning import fastest
from rhomill.workers.ecm.gmp_machine import GmpMachine
from rhomill.workers.ecm.machine import (
    KernelMachine,
    Machine,
    Workspace,
    arithmetic_of,
    thread_counts,
)
from rhomill.workers.ecm.steps import Steps, complete

_TUNING_WORK = 1 << 18  # products × limbs² in a round: some milliseconds of a large GPU

Finds: TypeAlias = dict[int, int]  # by lane, a divisor above 1; it may be N


@dataclass(frozen=True)
class Curves:
    """Each lane has four numbers: an odd N > 1, a parameter, and a point as programs.py has it."""

    family: Family
    bits: int  # of the largest N
    rows: Rows

    @classmethod
    def of(cls, family: Family, moduli: Sequence[int], parameters: Sequence[int]) -> Self:
        """One modulus serves every parameter. A parameter has 64 bits, or is below its N."""
        bits = max(moduli).bit_length()
        rows = np.zeros((len(parameters), 4, words := words_for(bits)), np.uint64)
        rows[:, 0] = pack(moduli, words)
        if isinstance(parameters, range):
            rows[:, 1, 0] = np.arange(parameters.start, parameters.stop, dtype=np.uint64)
        else:
            rows[:, 1] = pack(parameters, words)
        return cls(family, bits, rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, lanes: slice) -> Self:
        return replace(self, rows=self.rows[lanes])

    @property
    def points(self) -> Rows:
        return self.rows[:, 2:]

    def at(self, points: Rows) -> Self:
        return replace(self, rows=np.concatenate([self.rows[:, :2], points], axis=1))


class Mill(Protocol):
    """Bounds are ranges (low, high]. In a lane with a find, the point that comes back is void."""

    @property
    def busy_seconds(self) -> float:
        """The time that kernels have run, in all."""

    def lanes(self, bits: int) -> int:
        """The curves that keep it busy."""

    def size_class(self, bits: int) -> int:
        """The most bits that cost no more than these."""

    def start(self, curves: Curves) -> Steps[tuple[Curves, Finds]]: ...

    def stage1(self, curves: Curves, low: int, high: int) -> Steps[tuple[Curves, Finds]]: ...

    def stage2(self, curves: Curves, low: int, high: int) -> Steps[Finds]: ...

    def whole_curve(self, moduli: Rows, bits: int, parameter: int, b1: int, b2: int) -> Steps[Rows]:
        """Both stages of one Edwards curve on many numbers: a divisor of each, which may be 1."""

    def look_prime(self, moduli: Rows, bits: int) -> Steps[NDArray[np.bool_]]:
        """Fermat's test to base 3."""


class KernelMill:
    """Each limb count is loaded when it is first needed, and `check` is then called on it."""

    def __init__(
        self,
        device: Device,
        check: Callable[[Mill, int], None],
        arithmetic: Arithmetic | None = None,
    ) -> None:
        self.arithmetic = arithmetic or arithmetic_of(device)
        self._workspace, self._check = Workspace(device), check
        self._machines: dict[int, Machine] = {}
        self._loader = ThreadPoolExecutor(1)

    @property
    def busy_seconds(self) -> float:
        return self._workspace.busy_seconds

    def size_class(self, bits: int) -> int:
        return bits if bits > KERNEL_BITS else self.arithmetic.capacity(self.arithmetic.limbs(bits))

    def machine(self, bits: int) -> Steps[Machine]:
        size = min(self.size_class(bits), KERNEL_BITS + 1)
        if size not in self._machines:
            # A GPU's compiler can take longer than a worker may stay silent.
            loading = self._loader.submit(self._load, size)
            while wait([loading], LAUNCH_SECONDS).not_done:
                yield
            self._machines[size] = loading.result()
            self._tune(self._machines[size], size)
            self._check(self, size)
        return self._machines[size]

    def lanes(self, bits: int) -> int:
        if bits > KERNEL_BITS:
            return 1
        machine = self._machines.get(self.size_class(bits))
        tuned = machine.threads if isinstance(machine, KernelMachine) else None
        return (tuned or self._workspace.device.full_threads) * self.arithmetic.curves

    def start(self, curves: Curves) -> Steps[tuple[Curves, Finds]]:
        machine = yield from self.machine(curves.bits)
        if curves.family is not Family.EDWARDS:
            return (yield from _move(machine, curves, programs.montgomery_start(curves.family)))
        parameters = curves.rows[:, 1, 0]
        least, greatest = int(parameters.min()), int(parameters.max())
        # Widened, so that neighbouring batches share a program.
        free = (1 << max(12, (least ^ greatest).bit_length())) - 1
        program = programs.edwards_start(least & ~free, greatest | free)
        return (yield from _move(machine, curves, program))

    def stage1(self, curves: Curves, low: int, high: int) -> Steps[tuple[Curves, Finds]]:
        machine = yield from self.machine(curves.bits)
        program = programs.stage1(curves.family, low, high, machine.slots)
        return (yield from _move(machine, curves, program))

    def stage2(self, curves: Curves, low: int, high: int) -> Steps[Finds]:
        machine = yield from self.machine(curves.bits)
        program = programs.stage2(curves.family, low, high, machine.slots)
        return _finds(curves.rows, (yield from machine.run(program, curves.rows)))

    def whole_curve(self, moduli: Rows, bits: int, parameter: int, b1: int, b2: int) -> Steps[Rows]:
        machine = yield from self.machine(bits)
        program = programs.whole_curve(parameter, b1, b2, machine.slots // 2)
        return _divisors(moduli, (yield from machine.run(program, moduli[:, None]))[:, 0])

    def look_prime(self, moduli: Rows, bits: int) -> Steps[NDArray[np.bool_]]:
        machine = yield from self.machine(bits)
        outputs = yield from machine.run(programs.fermat_test(bits), moduli[:, None])
        return ~differ_from(outputs[:, 0], 0)

    def _tune(self, machine: Machine, bits: int) -> None:
        if not isinstance(machine, KernelMachine):
            return
        device, sample = self._workspace.device, Curves.of(Family.EDWARDS, [(1 << bits) - 1], [2])

        products = _TUNING_WORK // self.arithmetic.limbs(bits) ** 2

        def start(threads: int) -> Callable[[int], int]:
            rows = sample.rows.repeat(threads * self.arithmetic.curves, axis=0)

            def run(rounds: int) -> int:
                machine.threads = threads
                complete(machine.run(programs.products_alone(rounds * products), rows))
                return rounds * len(rows)

            return run

        machine.threads = fastest(device, ("ecm", bits), thread_counts(device), start)

    def _load(self, bits: int) -> Machine:
        if bits > KERNEL_BITS:
            return GmpMachine()
        return KernelMachine(self._workspace, self.arithmetic, self.arithmetic.limbs(bits))


def _move(machine: Machine, curves: Curves, program: Program) -> Steps[tuple[Curves, Finds]]:
    outputs = yield from machine.run(program, curves.rows)
    return curves.at(outputs[:, 1:]), _finds(curves.rows, outputs)


def _divisors(moduli: Rows, gcds: Rows) -> Rows:
    """The kernel gives N as 0."""
    return np.where(differ_from(gcds, 0)[:, None], gcds, moduli)


def _finds(inputs: Rows, outputs: Rows) -> Finds:
    lanes = np.flatnonzero(differ_from(outputs[:, 0], 1))
    divisors = _divisors(inputs[lanes, 0], outputs[lanes, 0])
    return dict(zip(lanes.tolist(), unpack(divisors), strict=True))
