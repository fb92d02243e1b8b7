"""Measures the bare kernel beside its device's ceiling."""

from collections.abc import Callable
from statistics import median

import numpy as np

from rhomill.host.rho.walk import Walk
from rhomill.kernels.target import Target, header
from rhomill.sampling import Measurement, calibrated, in_turns, measurement
from rhomill.workers.devices.device import Device
from rhomill.workers.rho.bitsliced import BitslicedKernel
from rhomill.workers.rho.selftest import self_test
from rhomill.workers.rho.tracers import PackedTracer

# The bit operations of an ECC2K-130 step in Bernstein et al., "ECC2K-130 on NVIDIA GPUs" (2010).
PUBLISHED_STEP_GATES = 73_825

_RING = 14  # words: enough independent gates for four ports, and within 16 registers
_ROUND_GATES = 9 * _RING
_QUEUE = 4096  # a launch ends a few dozen walks at most


def bench_rho(walk: Walk, device: Device, seconds: float) -> Measurement:
    """Medians over launches of the walk and of bare logic."""
    kernel = BitslicedKernel(walk, device)
    self_test(walk, kernel)
    lanes = kernel.lanes(walk, kernel.capacity)
    starts = PackedTracer(walk).start(np.arange(_QUEUE, dtype=np.uint64))
    lanes.fill(np.resize(starts, lanes.size))  # what a lane holds has no effect on its speed

    def run_walk(rounds: int) -> int:
        lanes.launch(starts, rounds)
        return lanes.collect()[1]

    rates, logic = in_turns([calibrated(run_walk), calibrated(_logic_kernel(device))], seconds)
    ceiling = median(logic) / PUBLISHED_STEP_GATES
    return measurement("rho-bitsliced", device, rates, "steps/s", ceiling)


def logic_source(target: Target) -> str:
    return target.source(
        header("logic_rate.h"),
        RING=_RING,
        ROUND_GATES=_ROUND_GATES,
        THREE_INPUT_LOGIC=target.three_input_logic,
    )


def _logic_kernel(device: Device) -> Callable[[int], int]:
    program, lanes = device.load(logic_source(device.target)), device.target.lanes
    size = device.target.buffer_bytes(device.threads, _RING)
    words = device.upload(np.random.default_rng(0).integers(256, size=size, dtype=np.uint8))

    def run(rounds: int) -> int:
        device.launch(program, "logic_rate", device.threads, words, np.uint32(rounds))
        device.read(words, np.empty(1, np.uint8))
        return rounds * _ROUND_GATES * lanes * device.threads

    return run
