"""Measures a device's choices once, and keeps the winner with its kernels."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter
from typing import TypeVar

from rhomill.workers.devices.cache import remembered
from rhomill.workers.devices.device import Device

log = logging.getLogger(__name__)

T = TypeVar("T")

_SAMPLE_SECONDS = 0.04
_SAMPLES = 4
_NOISE = 0.02  # an earlier choice wins within this


def fastest(
    device: Device,
    subject: object,
    choices: Sequence[T],
    start: Callable[[T], Callable[[int], int]],
) -> T:
    """`start` gives a function that does so many rounds of a choice, and returns their work."""

    def measure() -> int:
        log.info("Tuning. Later runs reuse the result.")
        timers = (calibrated(start(choice), _SAMPLE_SECONDS) for choice in choices)
        rates = [max(timer() for _ in range(_SAMPLES)) for timer in timers]
        return next(i for i, rate in enumerate(rates) if rate >= (1 - _NOISE) * max(rates))

    identity = device.description, device.driver, device.target, device.threads
    return choices[remembered(int, (identity, subject, choices), measure) if choices[1:] else 0]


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
