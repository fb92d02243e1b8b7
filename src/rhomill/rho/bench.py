"""Measures the bare kernel beside its device's ceiling."""

from statistics import median

import numpy as np

from rhomill.host.rho.walk import Walk
from rhomill.sampling import Measurement, calibrated, in_turns, logic_rate, measurement
from rhomill.workers.devices.device import Device
from rhomill.workers.rho.bitsliced import BitslicedKernel
from rhomill.workers.rho.selftest import self_test
from rhomill.workers.rho.tracers import PackedTracer

# The bit operations of an ECC2K-130 step in Bernstein et al., "ECC2K-130 on NVIDIA GPUs" (2010).
PUBLISHED_STEP_GATES = 73_825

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

    rates, logic = in_turns([calibrated(run_walk), logic_rate(device)], seconds)
    ceiling = median(logic) / PUBLISHED_STEP_GATES
    return measurement("rho-bitsliced", device, rates, "steps/s", ceiling)
