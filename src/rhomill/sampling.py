"""Timing in launches of a fixed length, for benchmarks."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from time import perf_counter

from msgspec import Struct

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
