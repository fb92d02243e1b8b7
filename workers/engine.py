"""The interface between the worker loop and an attack."""

from typing import Protocol

from rhomill.host.messages import Request, Result, Unit


class Engine(Protocol):
    """Turns units into results on one device. It has passed its self-test."""

    @property
    def checkpoint_bytes(self) -> int: ...

    @property
    def starved(self) -> bool:
        """Whether it can do nothing until it is given a unit."""

    def request(self) -> Request: ...

    def take(self, unit: Unit) -> None: ...

    def work(self) -> list[Result]:
        """Work for well under a second. A launch may be left running."""

    def pause(self) -> list[Result]:
        """Finish the running launch."""

    def checkpoint(self) -> list[Result]:
        """After `pause`, what another engine would need to carry on."""
