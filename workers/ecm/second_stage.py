"""How far stage 2 goes, and whether the mill or GMP-ECM runs it. Both are chosen by measurement."""

import logging
import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from math import inf
from time import perf_counter

from rhomill.host.ecm.bounds import best_b2, default_b2, products, stage1_products, stage2_products
from rhomill.host.ecm.rows import KERNEL_BITS
from rhomill.host.errors import RhomillError
from rhomill.kernels.ecm.programs import CACHED_B2
from rhomill.workers.devices.cpu import CpuDevice, usable_cores
from rhomill.workers.devices.device import Device
from rhomill.workers.devices.fpga import Fpga
from rhomill.workers.ecm.batch import Batch
from rhomill.workers.ecm.gmp_ecm import OutsideStage2, find_gmp_ecm
from rhomill.workers.ecm.mill import Mill
from rhomill.workers.ecm.steps import Steps

log = logging.getLogger(__name__)

_PROBE_B1, _PROBE_B2, _OUTSIDE_PROBE_B2 = 5_000, 2_000_000, 30_000_000
_LEAST_MEASURED_B1 = 30_000  # below it, a probe costs more than it can save
_LEAST_OUTSIDE_B2 = 300_000_000
_OUTSIDE_GROWTH = 0.7  # its time, as a power of B2, from 10^7 to 10^11 at 100 digits
_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class _Speeds:
    """Seconds."""

    stage1: float  # a product in one curve
    stage2: float
    planning: float  # each number up to B2, for a whole batch


def outside_cores(device: Device | Fpga | None) -> int:
    """For GMP-ECM: a CPU device's own, or those that a GPU's worker leaves."""
    if not isinstance(device, Device):
        return 0
    return device.threads if isinstance(device, CpuDevice) else max(1, usable_cores() - 1)


class SecondStage:
    def __init__(self, mill: Mill, cores: int, megabytes: int | None = None) -> None:
        """GMP-ECM may use these cores, and this much memory in all."""
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 21
        self._mill, self._cores = mill, cores
        self._megabytes = max(16, (megabytes or memory) // max(1, cores))
        self._speeds: dict[tuple[int, int], _Speeds] = {}
        self._outside_seconds: dict[int, float] = {}

    def choose_b2(self, batch: Batch, size: float) -> Steps[int]:
        """The B2 that finds a factor of this many digits soonest."""
        family, b1 = batch.family, batch.b1
        if batch.curves.bits > KERNEL_BITS and self._has_outside():
            return default_b2(b1)
        if b1 < _LEAST_MEASURED_B1 or batch.curves.bits > KERNEL_BITS or batch.is_spent:
            return best_b2(family, size, b1, lambda b2: products(family, b1, b2))
        first = (yield from self._measure(batch)).stage1 * stage1_products(family, b1)
        inside, outside = yield from self._costs(batch, default_b2(b1))
        return best_b2(family, size, b1, lambda b2: first + min(inside(b2), outside(b2)))

    def is_faster_outside(self, batch: Batch, b2: int) -> Steps[bool]:
        if b2 <= batch.b1 or batch.is_spent:
            return False
        if batch.curves.bits > KERNEL_BITS:
            return self._has_outside()
        if b2 < _LEAST_OUTSIDE_B2 or not self._has_outside():
            return False
        inside, outside = yield from self._costs(batch, b2)
        return outside(b2) < inside(b2)

    def run_outside(self, batch: Batch, least: int, b2: int) -> Steps[None]:
        """It leaves the mill free. If GMP-ECM fails, the batch's own stage 2 is left to do."""
        low, running = max(least, batch.b2), dict[int, OutsideStage2]()
        waiting = [i for i in reversed(range(batch.finished, len(batch))) if i not in batch.void]
        try:
            while waiting or running:
                while waiting and len(running) < self._cores:
                    if residue := batch.residue(lane := waiting.pop()):
                        running[lane] = OutsideStage2(residue, low, b2, self._megabytes)
                for lane, process in list(running.items()):
                    if divisor := process.divisor(_POLL_SECONDS / self._cores):
                        batch.note(2, {lane: divisor} if divisor > 1 else {})
                        del running[lane]
                batch.finished = min([*running, *waiting[-1:], len(batch)])
                yield
            batch.b2 = b2
        except (RhomillError, OSError) as error:
            self._give_up(error)
        finally:
            for process in running.values():
                process.close()

    def _has_outside(self) -> bool:
        return bool(self._cores and find_gmp_ecm())

    def _give_up(self, error: Exception) -> None:
        log.warning("%s. Stage 2 goes on without it.", str(error).rstrip(". "))
        self._cores = 0

    def _costs(
        self, batch: Batch, b2: int
    ) -> Steps[tuple[Callable[[int], float], Callable[[int], float]]]:
        """Seconds a curve by B2, on the mill and outside, for bounds up to about this one."""
        speeds, probe = (yield from self._measure(batch)), inf
        if b2 >= _LEAST_OUTSIDE_B2 and self._has_outside():
            probe = (yield from self._measure_outside(batch)) / min(len(batch), self._cores or 1)

        def inside(b2: int) -> float:
            planning = speeds.planning * b2 / len(batch) if b2 > CACHED_B2 else 0
            return planning + speeds.stage2 * stage2_products(batch.b1, b2)

        def outside(b2: int) -> float:
            growth: float = (b2 / _OUTSIDE_PROBE_B2) ** _OUTSIDE_GROWTH
            return probe * growth if b2 >= _LEAST_OUTSIDE_B2 else inf

        return inside, outside

    def _measure(self, batch: Batch) -> Steps[_Speeds]:
        mill, curves = self._mill, batch.sample()
        if (key := (mill.size_class(curves.bits), len(curves))) not in self._speeds:
            start = mill.busy_seconds
            yield from mill.stage1(curves, 1, _PROBE_B1)
            middle, clock = mill.busy_seconds, perf_counter()
            # A range that no other probe has, so that it is planned afresh.
            yield from mill.stage2(curves, _PROBE_B1 + len(self._speeds), _PROBE_B2)
            first, second = middle - start + 1e-9, mill.busy_seconds - middle + 1e-9
            self._speeds[key] = _Speeds(
                first / len(curves) / stage1_products(batch.family, _PROBE_B1),
                second / len(curves) / stage2_products(_PROBE_B1, _PROBE_B2),
                (perf_counter() - clock - second) / _PROBE_B2,
            )
        return self._speeds[key]

    def _measure_outside(self, batch: Batch) -> Steps[float]:
        if (key := self._mill.size_class(batch.curves.bits)) not in self._outside_seconds:
            if not (residue := next(batch.residues(), None)):
                return inf
            clock, high = perf_counter(), batch.b1 + _OUTSIDE_PROBE_B2
            try:
                with closing(OutsideStage2(residue, batch.b1, high, self._megabytes)) as process:
                    while not process.divisor(_POLL_SECONDS):
                        yield
            except (RhomillError, OSError) as error:
                self._give_up(error)
                return inf
            self._outside_seconds[key] = perf_counter() - clock
        return self._outside_seconds[key]
