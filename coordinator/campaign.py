"""The interface between the server and an attack."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

from rhomill.host.messages import Setup, Unit

if TYPE_CHECKING:
    from rhomill.coordinator.audits import Audits


class InvalidResultError(Exception):
    """No honest worker could have sent this."""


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

    def confirms(self, question: Any, claim: bytes, answer: bytes) -> bool:
        """Whether an audit's answer bears out the claim."""

    def discard(self, question: Any) -> None:
        """The audited result is in doubt, and nobody is to blame."""

    def set_aside(self, worker: int) -> None:
        """Nothing that it sent counts any longer, unless that was checked."""
