"""What a worker needs to join a campaign, and the file that holds it."""

import os
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

from rhomill.host.errors import BadInputError, RhomillError

_MAX_BYTES = 4096

Key: TypeAlias = Annotated[str, Meta(pattern=r"\A[0-9a-fA-F]{64}\Z")]


class Keys(Struct, frozen=True):
    """Curve25519: the coordinator's public key, and the holder's own pair."""

    coordinator: Key
    public: Key
    secret: Key


class Ticket(Struct, frozen=True):
    address: str | None
    keys: Keys | None
    format: Literal[1] = 1


def read_ticket(path: Path) -> Ticket:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return msgspec.json.decode(file.read(_MAX_BYTES), type=Ticket)
    except OSError as error:
        raise BadInputError(f"{path}: {error.strerror}.") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadInputError(f"{path} is not a file from `rhomill invite`: {error}.") from error


def write_ticket(path: Path, ticket: Ticket) -> None:
    """Only its owner can read it, and nobody sees it half written."""
    try:
        with NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
            file.write(msgspec.json.format(msgspec.json.encode(ticket)) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        Path(file.name).replace(path)
    except OSError as error:
        raise RhomillError(f"cannot write {path}: {error.strerror}.") from error
