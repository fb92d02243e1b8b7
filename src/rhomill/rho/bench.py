"""The walk's kernels, for the benchmark."""

import numpy as np

from rhomill.host.rho.records import total_length
from rhomill.host.rho.walk import Walk
from rhomill.kernels.rho.packed.source import RATE_RING, carryless_rate_source
from rhomill.rigs import Ceiling, Rig, instruction_rate, logic_ceiling
from rhomill.workers.devices.device import Device
from rhomill.workers.rho.selftest import self_test
from rhomill.workers.rho.tracers import PackedTracer, new_counts
from rhomill.workers.rho.tuning import Trial, kernel_for

# The bit operations of an ECC2K-130 step in Bernstein et al., "ECC2K-130 on NVIDIA GPUs" (2010).
PUBLISHED_STEP_GATES = 73_825
STEP_LIMB_PRODUCTS = 5 * 6 + 3  # five products by Karatsuba, and a square

_WALKS_ON_CURVE = 4096


def rho_rig(walk: Walk, device: Device, arithmetic: str) -> Rig:
    kernel = kernel_for(walk, device, arithmetic)
    self_test(walk, kernel)
    trial, tracer = Trial(walk, kernel), PackedTracer(walk)

    def is_right() -> bool:
        walkers = trial.lanes.snapshot()
        sample = walkers[:: max(1, len(walkers) // _WALKS_ON_CURVE)].copy()
        again = tracer.start(sample["seed"][-1:].copy())
        tracer.follow(again, total_length(sample[-1:]), new_counts())
        return bool(tracer.on_curve(sample).all()) and np.array_equal(again, sample[-1:])

    if multiplier := kernel.multiplier:
        program = device.load(carryless_rate_source(device.target, multiplier))
        run = instruction_rate(device, program, "carryless_rate", RATE_RING * multiplier.vector)
        ceiling, cost = Ceiling("carry-less multiply", run), STEP_LIMB_PRODUCTS
    else:
        ceiling, cost = logic_ceiling(device), PUBLISHED_STEP_GATES
    variant = f"{multiplier.name}, " if multiplier else ""
    variant += f"batch {kernel.shape.batch}"
    return Rig(f"rho-{arithmetic}", "steps/s", trial.run, is_right, ceiling, cost, variant)
