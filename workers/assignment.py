"""What a worker's process is told when it is started."""

from msgspec import Struct

from rhomill.workers.devices.choice import Choice


class Assignment(Struct, frozen=True):
    number: int
    address: str
    device: Choice
    checkpoint_seconds: float
    parent: int
