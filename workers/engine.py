"""The interface between the worker loop and an attack."""

from collections.abc import Sequence
from typing import Any, Protocol

from rhomill.host.errors import RhomillError
from rhomill.host.messages import Request, Result


class SelfTestError(RhomillError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"failed its self-test and takes no work: {cause}.")


class Engine(Protocol):
    """Turns units into results on one device. It has passed its self-test."""

    @property
    def checkpoint_bytes(self) -> int: ...

    @property
    def starved(self) -> bool:
        """Whether it can do nothing until it is given a unit."""

    @property
    def audits_wanted(self) -> int: ...

    def request(self) -> Request: ...

    def take(self, unit: Any) -> None:
        """One of its own attack's, or an audit."""

    def work(self) -> Sequence[Result]:
        """Work for well under a second. A launch may be left running."""

    def pause(self) -> Sequence[Result]:
        """Finish the running launch."""

    def checkpoint(self) -> Sequence[Result]:
        """After `pause`, what another engine would need to carry on."""

    def close(self) -> None:
        """End whatever it has started outside this process."""
