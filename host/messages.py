"""The protocol. A worker sends one message at a time, and repeats it until it is answered."""

from enum import StrEnum
from typing import Annotated, TypeAlias

from msgspec import Meta, Struct, msgpack

from rhomill.host.audits import Audit, Audited
from rhomill.host.cube.job import CubePlan
from rhomill.host.cube.units import CubeRequest, CubeResult, Piece, Visited
from rhomill.host.ecm.job import EcmJob
from rhomill.host.ecm.units import EcmRequest, EcmResult, EcmUnit
from rhomill.host.numbers import decode_number, encode_number
from rhomill.host.rho.units import RhoRequest, RhoResult, RhoSetup, RhoUnit, Walked

# The first frame of every message, so that any two releases can tell that they differ.
PROTOCOL = b"rhomill/1"
MAX_MESSAGE_BYTES = 64 << 20
MAX_RESULTS = 1024  # in a report
MAX_AUDITS = 256  # in a reply
REPORTS_A_SECOND = 300  # from all workers together

Setup: TypeAlias = RhoSetup | EcmJob | CubePlan
Request: TypeAlias = RhoRequest | EcmRequest | CubeRequest
Unit: TypeAlias = RhoUnit | EcmUnit | Piece | Audit
Result: TypeAlias = RhoResult | EcmResult | CubeResult | Audited

Serial: TypeAlias = Annotated[int, Meta(ge=0, le=(1 << 63) - 1)]
Label: TypeAlias = Annotated[str, Meta(max_length=300)]


class Order(StrEnum):
    WORK = "work"
    PAUSE = "pause"  # checkpoint, leave, and join again when the coordinator is back
    SAVE = "save"  # checkpoint and leave
    DONE = "done"


class Hello(Struct, frozen=True, tag=True):
    """Repeated while the worker compiles, to keep its lease."""

    worker: Serial
    name: Label
    crashes: Serial = 0  # of late, on its device


class Goodbye(Struct, frozen=True, tag=True):
    """It will not be back. If it has crashed, its successor says this for it."""

    worker: Serial


class Welcome(Struct, frozen=True, tag=True):
    setup: Setup
    order: Order
    spool: Serial  # the same for all that join this database under one invitation
    crowd: int  # the workers that share the coordinator


class Report(Struct, frozen=True, tag=True):
    """Numbered from 1."""

    worker: Serial
    sequence: Serial
    results: Annotated[list[Result], Meta(max_length=MAX_RESULTS)]
    request: Request | None = None
    audits: Annotated[int, Meta(ge=0, le=MAX_AUDITS)] = 0  # that it would take


class Reply(Struct, frozen=True, tag=True):
    """Sent once the report of this number is committed. To a goodbye, the number is 0."""

    worker: int
    sequence: int
    order: Order
    units: list[Unit]
    crowd: int


class Refusal(Struct, frozen=True, tag=True):
    reason: str
    worker: int | None = None  # if it is known
    is_final: bool = True  # otherwise a new worker in its place is welcome


FromWorker: TypeAlias = Hello | Report | Goodbye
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
    return isinstance(message, kinds[type(setup)] | Audited)


def combined(first: Result, second: Result) -> Result | None:
    """Two launches as one result, where that can be, since the coordinator pays for each."""
    if isinstance(first, Walked) and isinstance(second, Walked):
        return first + second
    if isinstance(first, Visited) and isinstance(second, Visited):
        return Visited(first.points + second.points)
    return None
