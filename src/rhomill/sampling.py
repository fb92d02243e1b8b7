"""Timing in launches of a fixed length, for benchmarks."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from time import perf_counter

import numpy as np
from msgspec import Struct

from rhomill.kernels.logic_rate import RING, ROUND_GATES, logic_source
from rhomill.output import amount
from rhomill.workers.devices.device import LAUNCH_SECONDS, Device


class Measurement(Struct, frozen=True):
    kernel: str
    device: str
    threads: int
    rate: float
    lowest: float
    highest: float
    unit: str
    ceiling: float
    bits: int | None = None
    b1: int | None = None
    b2: int | None = None
    gmp_ecm: float | None = None  # its rate on one core

    def text(self, description: str) -> str:
        sizes = {"{} bits": self.bits, "B1 = {}": self.b1, "B2 = {}": self.b2}
        name = ", ".join([self.kernel, *(form.format(n) for form, n in sizes.items() if n)])
        line = (
            f"{name} on {self.device} ({description}): {amount(self.rate)} {self.unit} "
            f"({amount(self.lowest)} to {amount(self.highest)}), "
            f"{self.rate / self.ceiling:.0%} of a ceiling of {amount(self.ceiling)}"
        )
        if self.gmp_ecm:
            line += (
                f"; {self.rate / self.gmp_ecm:.1f}× GMP-ECM's {amount(self.gmp_ecm)} on one core"
            )
        return line


def measurement(
    kernel: str, device: Device, rates: Sequence[float], unit: str, ceiling: float
) -> Measurement:
    spread = median(rates), min(rates), max(rates)
    return Measurement(kernel, device.name, device.threads, *spread, unit, ceiling)


def in_turns(runs: Sequence[Callable[[], float]], seconds: float) -> list[tuple[float, ...]]:
    """Each one's samples, at least three, taken in turns so that noise hits them all."""
    deadline, samples = perf_counter() + seconds, list[list[float]]()
    while len(samples) < 3 or perf_counter() < deadline:
        samples.append([run() for run in runs])
    return list(zip(*samples, strict=True))


def calibrated(run: Callable[[int], int]) -> Callable[[], float]:
    """From a function of rounds that gives its work, to one that times a launch's worth."""

    def rate(rounds: int) -> float:
        start = perf_counter()
        return run(rounds) / (perf_counter() - start)

    run(1)  # a driver may finish compiling here
    rounds = 1
    while True:
        start = perf_counter()
        run(rounds)
        if (elapsed := perf_counter() - start) > LAUNCH_SECONDS / 8:
            return partial(rate, max(1, round(rounds * LAUNCH_SECONDS / elapsed)))
        rounds *= 4


def logic_rate(device: Device) -> Callable[[], float]:
    """Times a launch of bare logic instructions, and gives its bit operations a second."""
    program, lanes = device.load(logic_source(device.target)), device.target.lanes
    size = device.target.buffer_bytes(device.threads, RING)
    words = device.upload(np.random.default_rng(0).integers(256, size=size, dtype=np.uint8))

    def run(rounds: int) -> int:
        device.launch(program, "logic_rate", device.threads, words, np.uint32(rounds))
        device.read(words, np.empty(1, np.uint8))
        return rounds * ROUND_GATES * lanes * device.threads

    return calibrated(run)
