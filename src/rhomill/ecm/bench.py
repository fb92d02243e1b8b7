"""The ECM kernel, and GMP-ECM beside it, for the benchmark."""

import re
import subprocess
from collections.abc import Callable
from math import log
from random import Random

import numpy as np
from gmpy2 import next_prime

from rhomill.host.ecm.bounds import best_b2, products, size_sought
from rhomill.host.ecm.family import Family
from rhomill.host.errors import RhomillError
from rhomill.kernels.ecm.programs import products_alone
from rhomill.kernels.ecm.source import MULTIPLY_RING
from rhomill.rigs import Ceiling, Rig
from rhomill.workers.devices.device import LAUNCH_SECONDS, Device
from rhomill.workers.ecm.batch import Batch
from rhomill.workers.ecm.gmp_ecm import find_gmp_ecm
from rhomill.workers.ecm.machine import KernelMachine
from rhomill.workers.ecm.mill import KernelMill
from rhomill.workers.ecm.reference_mill import ReferenceMill
from rhomill.workers.ecm.selftest import self_test
from rhomill.workers.ecm.steps import complete

BEST_PRODUCTS_A_BIT = 7.6  # of the best published chains, on a = −1 Edwards curves

_FAMILY = Family.EDWARDS
_PRODUCTS = 1 << 14
_FIRST = 1 << 20  # parameter
_REFERENCE_B1 = 10**5  # a second's work


def ecm_rig(kernel: str, device: Device, bits: int, b1: int) -> Rig:
    """On a prime, so that no curve stops early. Stage 1 includes the curves' set-up."""
    n = int(next_prime(Random(bits).getrandbits(bits - 2) | 1 << bits - 1))
    b2 = best_b2(_FAMILY, size_sought(b1), b1, lambda b2: products(_FAMILY, b1, b2))
    mill = KernelMill(device, self_test)
    machine, lanes, limbs = (
        complete(mill.machine(bits)),
        mill.lanes(bits),
        mill.arithmetic.limbs(bits),
    )
    assert isinstance(machine, KernelMachine)
    latest: list[Batch] = []

    def run(turns: int) -> int:
        batch = Batch(mill, n, _FAMILY, range(_FIRST, _FIRST + turns * lanes))
        complete(batch.stage1(b1 if kernel == "ecm-stage1" else 1))
        if kernel == "ecm-stage2":
            complete(batch.stage2(b1, b2))
        if kernel == "mulmod":
            complete(machine.run(products_alone(_PRODUCTS), batch.curves.rows))
        latest[:] = [batch]
        return len(batch) * (_PRODUCTS if kernel == "mulmod" else 1)

    def is_right() -> bool:
        self_test(mill, bits)  # now that the device is warm
        [batch] = latest
        if batch.b1 > _REFERENCE_B1:
            return not batch.finds
        again = Batch(ReferenceMill(), n, _FAMILY, batch.parameters[-1:])
        complete(again.stage1(batch.b1))
        return not batch.finds and again.witnesses() == batch.witnesses()[-4:]

    least = {
        "mulmod": 1,
        "ecm-stage1": BEST_PRODUCTS_A_BIT * b1 / log(2),
        "ecm-stage2": (b2 / log(b2) - b1 / log(b1)) / 2,  # a product for two primes
    }[kernel]
    ceiling = Ceiling("wide multiply", _multiply_kernel(device, machine, lanes))
    rig = Rig(kernel, "products/s", run, is_right, ceiling, (2 * limbs**2 + limbs) * least)
    rig = rig._replace(variant=f"{limbs} limbs of {mill.arithmetic.limb_bits} bits", bits=bits)
    if kernel == "mulmod":
        return rig
    b2_run = b2 if kernel == "ecm-stage2" else 0
    peer = _gmp_ecm_rate(n, b1, b2_run) if find_gmp_ecm() else None
    return rig._replace(unit="curves/s", b1=b1, b2=b2_run or None, gmp_ecm=peer)


def _gmp_ecm_rate(n: int, b1: int, b2: int) -> Callable[[], float]:
    """Curves a second by its own clock: of stage 2, or with no B2 of stage 1 at its fastest."""
    curves = 1

    def rate() -> float:
        nonlocal curves
        command = [str(find_gmp_ecm()), "-param", "1", "-c", str(curves), str(b1), str(b2)]
        output = subprocess.run(command, input=str(n), capture_output=True, text=True).stdout
        if not (times := re.findall(rf"Step {2 if b2 else 1} took ([0-9]+)ms", output)):
            raise RhomillError("GMP-ECM ran no curve.")
        if (seconds := sum(map(int, times)) / 1000) < LAUNCH_SECONDS / 4 and len(times) == curves:
            curves *= 4
            return rate()
        return len(times) / max(seconds, 0.001)

    return rate


def _multiply_kernel(device: Device, machine: KernelMachine, lanes: int) -> Callable[[int], int]:
    size = 2 * 64 * (machine.threads + device.target.group)
    limbs = device.upload(np.random.default_rng(0).integers(256, size=size, dtype=np.uint8))

    def run(rounds: int) -> int:
        arguments = limbs, np.uint32(rounds)
        device.launch(
            machine.kernel, "multiply_rate", machine.threads, *arguments, fast_memory=False
        )
        device.read(limbs, np.empty(1, np.uint8))
        return rounds * MULTIPLY_RING * lanes

    return run
