"""Measures a device's choices once, and keeps the winner with its kernels."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from heapq import nlargest
from operator import truediv
from statistics import median
from time import perf_counter
from typing import TypeVar

from rhomill.workers.devices.cache import remembered
from rhomill.workers.devices.device import Device

log = logging.getLogger(__name__)

T = TypeVar("T")

_SAMPLE_SECONDS = 0.02
_FINALISTS, _FINAL_SECONDS = 3, 1.5
LEAST_SAMPLES = 3
_NOISE = 0.02  # an earlier choice wins within this


def fastest(
    device: Device,
    subject: object,
    choices: Sequence[T],
    start: Callable[[T], Callable[[int], int]],
) -> T:
    """`start` gives a function that does so many rounds of a choice, and returns their work."""

    def timer(place: int) -> Callable[[], float]:
        return calibrated(start(choices[place]), _SAMPLE_SECONDS)

    def measure() -> int:
        log.info("Tuning. Later runs reuse the result.")
        # One at a time, since all would not fit in memory; then the best and the first, in turns.
        rates = [max(*in_turns([timer(i)], 0)[0]) for i in range(len(choices))]
        finalists = sorted({0, *nlargest(_FINALISTS, range(len(rates)), key=rates.__getitem__)})
        samples = in_turns([*map(timer, finalists)], _FINAL_SECONDS)
        rates = [median(map(truediv, each, samples[0])) for each in samples]
        least = (1 - _NOISE) * max(rates)
        return next(i for i, rate in zip(finalists, rates, strict=True) if rate >= least)

    identity = device.description, device.driver, device.target, device.threads
    return choices[remembered(int, (identity, subject, choices), measure) if choices[1:] else 0]


def in_turns(timers: Sequence[Callable[[], float]], seconds: float) -> list[tuple[float, ...]]:
    """Each one's samples, taken in turns so that noise hits them all."""
    deadline, samples = perf_counter() + seconds, list[list[float]]()
    while len(samples) < LEAST_SAMPLES or perf_counter() < deadline:
        samples.append([timer() for timer in timers])
    return list(zip(*samples, strict=True))


def calibrated(run: Callable[[int], int], seconds: float) -> Callable[[], float]:
    """From a function of rounds that gives its work, to one that times about `seconds` of it."""

    def rate(rounds: int) -> float:
        start = perf_counter()
        return run(rounds) / (perf_counter() - start)

    run(1)  # a driver may finish compiling here
    rounds = 1
    while True:
        start = perf_counter()
        run(rounds)
        if (elapsed := perf_counter() - start) > seconds / 8:
            return partial(rate, max(1, round(rounds * seconds / elapsed)))
        rounds *= 4
