"""The start-up test, of each limb count when it is first needed: planted primes, in every lane."""

import logging
from dataclasses import replace

import numpy as np
from gmpy2 import next_prime

from rhomill.host.ecm.family import Family
from rhomill.host.ecm.rows import KERNEL_BITS
from rhomill.workers.devices.cpu import CpuDevice
from rhomill.workers.devices.device import Device
from rhomill.workers.devices.fpga import Fpga
from rhomill.workers.ecm.mill import Curves, Finds, KernelMill, Mill
from rhomill.workers.ecm.reference_mill import ReferenceMill
from rhomill.workers.ecm.steps import complete
from rhomill.workers.engine import SelfTestError

log = logging.getLogger(__name__)

_B1, _B2, _PARAMETER = 40, 400, 11
# Both families' curve of that parameter finds this prime in stage 2, and not in stage 1.
_PLANTED = 1_000_099


def open_mill(device: Device | Fpga | None) -> Mill:
    if isinstance(device, Fpga):
        from rhomill.workers.fpga.ecm import FpgaMill

        return FpgaMill(device)

    def check(mill: Mill, bits: int) -> None:
        if bits > KERNEL_BITS and not isinstance(device, CpuDevice):
            log.info("Numbers of over %d bits run on GMP, so the GPU is idle.", KERNEL_BITS)
        self_test(mill, bits)

    return KernelMill(device, check) if device else ReferenceMill()


def self_test(mill: Mill, bits: int) -> None:
    most = (1 << bits) // _PLANTED
    moduli = [_PLANTED * next_prime(near) for near in (most - 10**5, most * 5 // 7, most // 2)]
    lanes = max(len(moduli), mill.lanes(bits))
    for family in (Family.EDWARDS, Family.PARAM_0):
        cases = Curves.of(family, moduli, [_PARAMETER] * len(moduli))
        expected, _ = _stage1(ReferenceMill(), cases)
        curves, finds = _stage1(mill, _tiled(cases, lanes))
        if finds or not np.array_equal(curves.rows, _tiled(expected, lanes).rows):
            raise SelfTestError(f"its stage 1 at {bits} bits differs from the reference's")
        if complete(mill.stage2(curves, _B1, _B2)) != dict.fromkeys(range(lanes), _PLANTED):
            raise SelfTestError(f"its stage 2 at {bits} bits misses a planted factor")


def _stage1(mill: Mill, curves: Curves) -> tuple[Curves, Finds]:
    curves, at_start = complete(mill.start(curves))
    curves, finds = complete(mill.stage1(curves, 1, _B1))
    return curves, at_start | finds


def _tiled(curves: Curves, lanes: int) -> Curves:
    """There are three cases, so neighbouring lanes and threads hold different ones."""
    return replace(curves, rows=np.resize(curves.rows, (lanes, *curves.rows.shape[1:])))
