"""The interface between the server and an attack."""

from typing import Protocol

from rhomill.host.messages import Request, Result, Setup, Unit


class InvalidResultError(Exception):
    """No honest worker could have sent this."""


class Campaign(Protocol):
    """It has no sockets. The server calls it inside a transaction, and commits before replying."""

    setup: Setup

    @property
    def finished(self) -> bool: ...

    def check(self, result: Result) -> None:
        """Raise `InvalidResultError` unless `accept` can take it."""

    def accept(self, worker: int, result: Result) -> int:
        """Record a result, and give the amount of work in it."""

    def assign(self, worker: int, request: Request) -> list[Unit]: ...

    def release(self, worker: int) -> None:
        """The worker has left or gone silent, so its units are for others to take."""
