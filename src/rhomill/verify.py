"""Checks a database by doing some of its work again."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from math import gcd
from random import Random
from threading import Lock

from msgspec import Struct

from rhomill.coordinator.rho.campaign import RhoCampaign
from rhomill.workers.rho.tracers import PackedTracer, Retracing


class Verdict(Struct):
    points: int
    log_is_right: bool | None  # None while there is no logarithm
    verified: int = 0
    steps: int = 0
    wrong: list[int] = []


def verify(
    campaign: RhoCampaign, threads: int, seed: int | None, should_stop: Callable[[], bool]
) -> Verdict:
    """Retrace stored points in a random order, until all are done or time is up."""
    log = campaign.state.log
    verdict = Verdict(len(campaign.points), None if log is None else campaign.problem.is_log(log))
    if not verdict.points:
        return verdict
    tracer, numbers, lock = PackedTracer(campaign.walk), _shuffled(verdict.points, seed), Lock()

    def retrace_points() -> None:
        while not should_stop():
            with lock:
                if (number := next(numbers, None)) is None:
                    return
                point = campaign.points.get(number)
            retracing = Retracing(tracer, point)
            while not retracing.advance():
                if should_stop():
                    return
            with lock:
                verdict.steps += retracing.length
                if retracing.confirms_point():
                    verdict.verified += 1
                else:
                    verdict.wrong.append(number)

    with ThreadPoolExecutor(threads) as pool:
        for task in [pool.submit(retrace_points) for _ in range(threads)]:
            task.result()
    verdict.wrong.sort()
    return verdict


def _shuffled(count: int, seed: int | None) -> Iterator[int]:
    """Each number below `count` once, by a random stride, in constant memory."""
    random = Random(seed)
    start, stride = random.randrange(count), random.randrange(count)
    while gcd(stride, count) != 1:
        stride += 1
    return ((start + i * stride) % count for i in range(count))
