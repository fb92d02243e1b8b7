"""Rate limits."""

from collections.abc import Hashable
from time import monotonic

from cachetools import LRUCache

_MOST_SENDERS = 1 << 16


class RateLimit:
    """A bucket of tokens for each sender."""

    def __init__(self, a_second: float, burst: float) -> None:
        self._rate, self._burst = a_second, burst
        self._buckets: LRUCache[Hashable, tuple[float, float]] = LRUCache(_MOST_SENDERS)

    def allows(self, sender: Hashable, cost: float = 1) -> bool:
        now = monotonic()
        tokens, then = self._buckets.get(sender, (self._burst, now))
        tokens = min(self._burst, tokens + (now - then) * self._rate)
        self._buckets[sender] = tokens - cost * (tokens >= cost), now
        return tokens >= cost
