"""A circuit once lowered: loads, gates, stores, calls and loops. Values keep their node numbers."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from rhomill.host.circuit import Circuit, Gate


@dataclass(frozen=True, eq=False)
class Array:
    """A parameter, or, without a name, scratch space."""

    size: int
    name: str | None = None


class Cell(NamedTuple):
    array: Array
    offset: int
    stride: int = 0  # added in each turn of a loop


class Load(NamedTuple):
    value: int
    cell: Cell


class Store(NamedTuple):
    value: int
    cell: Cell


class Compute(NamedTuple):
    value: int
    gate: Gate


Operation: TypeAlias = Load | Store | Compute


class Invoke(NamedTuple):
    circuit: Circuit
    pointers: tuple[Cell, ...]


class Loop(NamedTuple):
    times: int
    body: list[Operation]


Statement: TypeAlias = Operation | Invoke | Loop
