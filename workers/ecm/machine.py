"""Runs programs on the kernel of one device and limb count, in launches of bounded length."""

from time import perf_counter
from typing import Protocol

import numpy as np

from rhomill.host.ecm.rows import Rows
from rhomill.kernels.ecm.instructions import MARK_COST, MAX_SLOTS, Program
from rhomill.kernels.ecm.source import AVX2, CARRIES, IFMA, PLAIN, Arithmetic, kernel_source
from rhomill.kernels.native import cpu_features
from rhomill.workers.devices.cpu import CpuDevice
from rhomill.workers.devices.device import Buffer, Device
from rhomill.workers.ecm.steps import Steps

_CPU_TABLE_BYTES = 2 << 20
_SPARE_SLOTS = 128  # for what a program holds besides its tables
_FIRST_LAUNCH = 16 * MARK_COST


class Machine(Protocol):
    @property
    def slots(self) -> int:
        """How large a program's tables may be."""

    def run(self, program: Program, inputs: Rows) -> Steps[Rows]:
        """From numbers by lane and column to the same."""


def arithmetic_of(device: Device) -> Arithmetic:
    if not isinstance(device, CpuDevice):
        return CARRIES
    if device.name == "cpu:avx512" and "avx512ifma" in cpu_features():
        return IFMA
    return PLAIN if device.name == "cpu:plain" else AVX2


def thread_counts(device: Device) -> list[int]:
    """Those worth measuring: how many warps fit on a GPU depends on the limbs' registers."""
    others = (2, 3, 6, 8) if device.target.in_order else ()
    return [device.full_threads, *(times * device.threads for times in others)]


class Workspace:
    """A device's buffers, which its machines take turns to use, and which only grow."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.busy_seconds = 0.0
        self._buffers: dict[str, tuple[int, Buffer]] = {}

    def buffer(self, name: str, size: int) -> Buffer:
        if self._buffers.get(name, (0,))[0] < size:
            self._buffers.pop(name, None)  # first, so that both are never held
            self._buffers[name] = size, self.device.allocate(size)
        return self._buffers[name][1]

    def filled(self, name: str, array: Rows) -> Buffer:
        buffer = self.buffer(name, array.nbytes)
        self.device.write(buffer, np.ascontiguousarray(array))
        return buffer


class KernelMachine:
    def __init__(self, workspace: Workspace, arithmetic: Arithmetic, limbs: int) -> None:
        self._workspace, self._device = workspace, (device := workspace.device)
        self._curves, self._slot_bytes = arithmetic.curves, limbs * arithmetic.limb_bytes
        if isinstance(device, CpuDevice) and arithmetic is not CARRIES:
            self.kernel = device.load_installed(f"ecm_{arithmetic.name}_{limbs}")
        else:
            self.kernel = device.load(kernel_source(arithmetic, limbs, device.target))
        self.threads = device.full_threads
        room = device.memory // max(thread_counts(device))
        room = room if device.target.in_order else min(room, _CPU_TABLE_BYTES)
        self.slots = max(1, min(MAX_SLOTS // 2, room // self._slot_bytes) - _SPARE_SLOTS)
        self._launch_cost = _FIRST_LAUNCH  # the products that a thread does in a launch

    def run(self, program: Program, inputs: Rows) -> Steps[Rows]:
        device, workspace = self._device, self._workspace
        count, columns, words = inputs.shape
        groups = -(-count // self._curves)
        threads = min(groups, self.threads)
        padding = np.broadcast_to(inputs[-1], (-count % self._curves, columns, words))
        outputs = np.empty((groups * self._curves, program.outputs, words), np.uint64)
        size = (threads + -threads % device.target.group) * program.slots * self._slot_bytes
        code, memory = workspace.filled("code", program.words), workspace.buffer("slots", size)
        given = workspace.filled("inputs", np.concatenate([inputs, padding]))
        made = workspace.buffer("outputs", outputs.nbytes)

        first, mark, marks = 0, 0, len(program.marks) - 1
        while first < groups:
            # Either a part of the program on one group a thread, or all of it on several.
            end = min(marks, mark + max(1, self._launch_cost // MARK_COST))
            turns = max(1, self._launch_cost // MARK_COST // marks) if mark == 0 else 1
            last = min(groups, first + turns * threads)
            arguments = (
                *(
                    code,
                    *map(np.uint32, program.marks[[mark, end]]),
                    memory,
                    np.uint32(program.slots),
                ),
                *(given, np.uint32(columns), made, np.uint32(program.outputs)),
                *map(np.uint32, (words, first, last, threads)),
            )
            started = perf_counter()
            device.launch(self.kernel, "run", threads, *arguments, fast_memory=False)
            device.read(made, outputs[:0])
            cost = (end - mark) * MARK_COST * -(-(last - first) // threads)
            workspace.busy_seconds += (seconds := perf_counter() - started)
            self._pace(cost, seconds, threads)
            first, mark = (last, 0) if end == marks else (first, end)
            yield
        device.read(made, outputs)
        return outputs[:count]

    def _pace(self, cost: int, seconds: float, threads: int) -> None:
        """A few threads run faster than all would, so only a full launch may lengthen the next."""
        fitting = int(cost * self._device.launch_seconds / seconds)
        if threads < self.threads and self._device.target.in_order:
            fitting //= self.threads // self._device.threads
        if cost >= self._launch_cost // 4:
            self._launch_cost = min(fitting, 16 * self._launch_cost)
