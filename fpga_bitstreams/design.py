"""A design: one kind of core, made for a purpose and in a shape."""

from abc import ABC, abstractmethod
from hashlib import sha256
from typing import ClassVar, Generic, TypeVar

from amaranth import Module
from msgspec import Struct, json

from rhomill.fpga_bitstreams.bus import Bus
from rhomill.fpga_bitstreams.protocol import HASH_WORDS, VERSION

Shape = TypeVar("Shape", bound=Struct)


class Design(ABC, Generic[Shape]):
    """A job decides the purpose, which a chip must match. A chip tells the host its shape."""

    attack: ClassVar[str]
    revision: ClassVar[int]  # of what the core's words mean
    shape: Shape  # integers that trade area for speed or room

    @property
    @abstractmethod
    def purpose(self) -> object: ...

    @abstractmethod
    def describe_core(self, m: Module, bus: Bus) -> None:
        """Add one core's logic to a module."""

    @property
    def hash(self) -> int:
        digest = sha256(json.encode([VERSION, self.attack, self.revision, self.purpose]))
        return int.from_bytes(digest.digest()[: 4 * HASH_WORDS], "little")
