"""What an attack gives the benchmark: a kernel that is ready to run, and what bounds it."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from rhomill.kernels.logic_rate import ROUND_GATES, logic_source
from rhomill.workers.devices.device import Device, Program

_THREAD_BYTES = 1024  # 16 of the widest registers

Work: TypeAlias = Callable[[int], int]  # does so many rounds, and says how much work that was


class Ceiling(NamedTuple):
    """A kernel of one kind of instruction."""

    name: str
    run: Work


class Rig(NamedTuple):
    kernel: str
    unit: str
    run: Work
    is_right: Callable[[], bool]  # whether what it has computed agrees with the reference
    ceiling: Ceiling
    cost: float  # of a unit, in the ceiling's operations
    variant: str = ""
    bits: int | None = None
    b1: int | None = None
    b2: int | None = None
    gmp_ecm: Callable[[], float] | None = None  # times that, and gives its rate


def instruction_rate(device: Device, program: Program, kernel: str, each: int) -> Work:
    """For a kernel that takes a buffer and rounds, in which a thread does `each` operations."""
    threads = device.full_threads
    size = (threads + device.target.group) * _THREAD_BYTES
    words = device.upload(np.random.default_rng(0).integers(256, size=size, dtype=np.uint8))

    def run(rounds: int) -> int:
        device.launch(program, kernel, threads, words, np.uint32(rounds), fast_memory=False)
        device.read(words, np.empty(1, np.uint8))
        return rounds * each * threads

    return run


def logic_ceiling(device: Device) -> Ceiling:
    program, each = device.load(logic_source(device.target)), ROUND_GATES * device.target.lanes
    return Ceiling("logic", instruction_rate(device, program, "logic_rate", each))
