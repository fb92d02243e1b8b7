"""What a worker's process is told when it is started, and how it can end."""

from enum import IntEnum

from msgspec import Struct

from rhomill.host.tickets import Ticket
from rhomill.workers.devices.choice import Choice


class Assignment(Struct, frozen=True):
    ticket: Ticket
    device: Choice
    checkpoint_seconds: float
    patience_seconds: float | None  # for a coordinator that is away; or else without end
    is_referee: bool = False  # it only audits
    number: int = 0
    parent: int = 0
    predecessor: int | None = None  # the worker that crashed on this device
    crashes: int = 0
    is_rejoining: bool = False

    @property
    def name(self) -> str:
        return self.device.name + " (referee)" * self.is_referee


class Ending(IntEnum):
    DONE = 0
    CRASHED = 1
    UNFIT = 2  # another worker on this device would fare no better
    STOPPED = 3
    PAUSED = 4  # its coordinator has stopped, and may be back
    REFUSED = 5  # it is quarantined, or its key is no good
