"""The protocol. A worker sends one message at a time, and repeats it until it is answered."""

import ipaddress
import re
from enum import StrEnum
from typing import Annotated, TypeAlias

from msgspec import Meta, Struct, msgpack

from rhomill.host.cube.job import CubePlan
from rhomill.host.cube.units import CubeRequest, CubeResult, Piece
from rhomill.host.ecm.job import EcmJob
from rhomill.host.ecm.units import EcmRequest, EcmResult, EcmUnit
from rhomill.host.errors import BadInputError
from rhomill.host.numbers import decode_number, encode_number
from rhomill.host.rho.units import RhoRequest, RhoResult, RhoSetup, RhoUnit

# The first frame of every message, so that any two releases can tell that they differ.
PROTOCOL = b"rhomill/1"
MAX_MESSAGE_BYTES = 64 << 20

Setup: TypeAlias = RhoSetup | EcmJob | CubePlan
Request: TypeAlias = RhoRequest | EcmRequest | CubeRequest
Unit: TypeAlias = RhoUnit | EcmUnit | Piece
Result: TypeAlias = RhoResult | EcmResult | CubeResult

Serial: TypeAlias = Annotated[int, Meta(ge=0, le=(1 << 63) - 1)]
Label: TypeAlias = Annotated[str, Meta(max_length=300)]


class Order(StrEnum):
    WORK = "work"
    SAVE = "save"  # checkpoint and leave
    DONE = "done"


class Hello(Struct, frozen=True, tag=True):
    """Repeated while the worker compiles, to keep its lease."""

    worker: Serial
    name: Label


class Welcome(Struct, frozen=True, tag=True):
    setup: Setup
    order: Order


class Report(Struct, frozen=True, tag=True):
    """Numbered from 1. A worker that requests nothing and is `leaving` will not be back."""

    worker: Serial
    sequence: Serial
    results: list[Result]
    request: Request | None = None
    leaving: bool = False


class Reply(Struct, frozen=True, tag=True):
    """Sent once the report of this number is committed."""

    sequence: int
    order: Order
    units: list[Unit]


class Refusal(Struct, frozen=True, tag=True):
    reason: str


FromWorker: TypeAlias = Hello | Report
FromCoordinator: TypeAlias = Welcome | Reply | Refusal

encode = msgpack.Encoder(enc_hook=encode_number).encode
decode_from_worker = msgpack.Decoder[FromWorker](FromWorker, dec_hook=decode_number).decode
decode_from_coordinator = msgpack.Decoder[FromCoordinator](
    FromCoordinator, dec_hook=decode_number
).decode


def suits(setup: Setup, message: Request | Result) -> bool:
    """Whether they are of the same attack."""
    kinds = {
        RhoSetup: RhoRequest | RhoResult,
        EcmJob: EcmRequest | EcmResult,
        CubePlan: CubeRequest | CubeResult,
    }
    return isinstance(message, kinds[type(setup)])


def loopback_address(address: str) -> str:
    """The address as ZeroMQ takes it. Messages are not authenticated, so they stay on the host."""
    parts = re.fullmatch(r"(?:tcp://)?([^:/]+):(\*|[0-9]{1,5})", address.strip().lower())
    if not parts or (parts[2] != "*" and int(parts[2]) > 65535):
        raise BadInputError(f"{address} is not an address such as tcp://127.0.0.1:5555.")
    host = "127.0.0.1" if parts[1] == "localhost" else parts[1]
    try:
        if ipaddress.IPv4Address(host).is_loopback:
            return f"tcp://{host}:{parts[2]}"
    except ValueError:
        pass
    raise BadInputError(
        f"{address} is not on loopback, and rhomill does not authenticate workers. "
        "Use tcp://127.0.0.1:PORT, and reach it from other machines with `ssh -L`."
    )
