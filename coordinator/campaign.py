"""The interface between the server and an attack."""

from collections.abc import Sequence
from typing import Any, Protocol

from rhomill.host.messages import Setup, Unit


class InvalidResultError(Exception):
    """No honest worker could have sent this."""


class Campaign(Protocol):
    """It has no sockets. The server calls it inside a transaction, and commits before replying.

    Requests and results are those of its own attack.
    """

    @property
    def setup(self) -> Setup: ...

    @property
    def finished(self) -> bool: ...

    def check(self, result: Any) -> None:
        """Raise `InvalidResultError` unless `accept` can take it."""

    def accept(self, worker: int, result: Any) -> int:
        """Record a result, and give the amount of work in it."""

    def assign(self, worker: int, request: Any) -> Sequence[Unit]: ...

    def release(self, worker: int) -> None:
        """The worker has left or gone silent, so its units are for others to take."""
