"""The interface between the server and an attack."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from rhomill.host.messages import Setup, Unit

if TYPE_CHECKING:
    from rhomill.coordinator.audits import Audits


class InvalidResultError(Exception):
    """No honest worker could have sent this."""


# Devices pair ECM's primes differently, so in sifting one may make a lucky find that another does
# not. Even if one find in twenty were such, this many and most of all would come once in 10^5.
_TELLING_MISSES = 6


class Shortfall(NamedTuple):
    """What a claim lacks, of what an audit found."""

    missed: int
    finds: int

    @classmethod
    def exact(cls, is_equal: bool) -> "Shortfall":
        """For a result that is the same on every device."""
        return cls(0, 0) if is_equal else cls(_TELLING_MISSES, _TELLING_MISSES)

    @property
    def is_most(self) -> bool:
        return 2 * self.missed > self.finds

    @property
    def is_telling(self) -> bool:
        return self.is_most and self.missed >= _TELLING_MISSES


class Campaign(Protocol):
    """It has no sockets. The server calls it inside a transaction, and commits before replying.

    Requests, results and audits' questions are those of its own attack.
    """

    @property
    def setup(self) -> Setup: ...

    @property
    def audits(self) -> "Audits": ...

    @property
    def finished(self) -> bool: ...

    def reload(self) -> None:
        """Forget whatever the database does not hold, since a transaction has failed."""

    def accept(self, worker: int, result: Any) -> int:
        """Record a result and give the amount of work in it, or raise `InvalidResultError`."""

    def assign(self, worker: int, request: Any) -> Sequence[Unit]: ...

    def release(self, worker: int) -> None:
        """The worker has left or gone silent, so its units are for others to take."""

    def tend(self) -> None:
        """A few milliseconds of whatever it does between messages."""

    def compare(self, question: Any, claim: bytes, answer: bytes) -> Shortfall:
        """A claim with an audit's answer."""

    def discard(self, question: Any) -> None:
        """The audited result is in doubt, and nobody is to blame."""

    def set_aside(self, worker: int, earlier: Sequence[int]) -> None:
        """What it sent no longer counts. The `earlier` workers ran on the same device."""
