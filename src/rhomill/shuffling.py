"""A random order for the samples that `verify` has time for."""

from collections.abc import Iterator
from math import gcd
from random import Random


def shuffled(count: int, seed: int | None) -> Iterator[int]:
    """Each number below `count` once, by a random stride, in constant memory."""
    random = Random(seed)
    start, stride = random.randrange(count), random.randrange(count)
    while gcd(stride, count) != 1:
        stride += 1
    return ((start + i * stride) % count for i in range(count))
