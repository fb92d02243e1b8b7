"""Where a coordinator listens."""

import ipaddress
import re
import socket
from contextlib import suppress
from typing import NamedTuple, Self

from rhomill.host.errors import BadInputError

EVERY_INTERFACE = "0.0.0.0"
LOOPBACK = "127.0.0.1"


class Address(NamedTuple):
    host: str
    port: int = 0  # any that is free

    @classmethod
    def read(cls, text: str) -> Self:
        pattern = r"(?:tcp://|http://)?(\*|[a-z0-9_.-]{1,253}):(\*|[0-9]{1,5})/?"
        parts = re.fullmatch(pattern, text.strip().lower())
        if not parts or (port := int(parts[2].replace("*", "0"))) > 65535:
            raise BadInputError(f"{text} is not an address such as tcp://127.0.0.1:5555.")
        return cls({"*": EVERY_INTERFACE, "localhost": LOOPBACK}.get(parts[1], parts[1]), port)

    def __str__(self) -> str:
        return f"tcp://{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        with suppress(ValueError):
            return ipaddress.IPv4Address(self.host).is_loopback
        return False

    @property
    def public(self) -> Self:
        """As other machines reach it."""
        return self._replace(host=socket.gethostname()) if self.host == EVERY_INTERFACE else self

    @property
    def local(self) -> Self:
        return self._replace(host=LOOPBACK) if self.host == EVERY_INTERFACE else self
