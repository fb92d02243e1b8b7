"""A worker that holds a lease."""

from collections import deque
from dataclasses import dataclass, field

from rhomill.host.messages import Reply

# Launches are sized by time, so a live worker reports every few seconds at least. One that has
# been seen to pause for longer gets a lease of several such pauses.
LEASE_SECONDS = 60
_LEASE_PAUSES = 5
_MAX_LEASE_SECONDS = 900
_RATE_WINDOW_SECONDS = 10


@dataclass
class Member:
    name: str
    invitation: str  # the name of its key
    joined: float
    heard: float
    at_work: bool = False  # it has reported, and so may hold units
    crashes: int = 0
    lease: float = LEASE_SECONDS
    reply: Reply | None = None
    progress: deque[tuple[float, int]] = field(default_factory=deque)  # (time, work so far)

    def renew(self, now: float) -> None:
        earned = min(_LEASE_PAUSES * (now - self.heard), _MAX_LEASE_SECONDS)
        self.heard, self.lease = now, max(self.lease, earned)

    def record(self, now: float, work: int) -> None:
        self.progress.append((now, work + (self.progress[-1][1] if self.progress else 0)))
        while len(self.progress) > 2 and now - self.progress[0][0] > _RATE_WINDOW_SECONDS:
            self.progress.popleft()

    def rate(self, now: float) -> float | None:
        """Work a second, of late. None until it is known."""
        if not self.progress or self.progress[0][0] == self.progress[-1][0]:
            return None
        (start, before), (end, after) = self.progress[0], self.progress[-1]
        if now - end > max(_RATE_WINDOW_SECONDS, 2 * (end - start)):
            return 0
        return (after - before) / (end - start)
