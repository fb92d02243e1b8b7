"""What an ECM campaign and its workers tell each other. Large numbers are decimal strings."""

from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

from rhomill.host.ecm.bounds import MAX_B1, MAX_B2
from rhomill.host.ecm.expressions import MAX_DIGITS
from rhomill.host.ecm.family import Family
from rhomill.host.ecm.rows import KERNEL_BITS

Count: TypeAlias = Annotated[int, Meta(ge=0, le=1 << 48)]
Decimal: TypeAlias = Annotated[str, Meta(pattern=r"\A[1-9][0-9]*\Z", max_length=MAX_DIGITS)]
B2: TypeAlias = Annotated[int, Meta(ge=0, le=MAX_B2)]
Splits: TypeAlias = dict[Count, list[Decimal]]

FACTOR_ANSWER = b"factor "  # and a divisor: an audited curve that stopped, so has no witness


def weight(bits: int) -> float:
    """Roughly how the time of a product grows. It only sizes units."""
    return (0.3 + bits / 256) ** 2 if bits <= KERNEL_BITS else 300 + (bits / 64) ** 1.6


class EcmRequest(Struct, frozen=True, tag=True):
    lanes: Count = 0
    work: Count = 0  # in weighted products of curves on single numbers
    numbers: Count = 0  # or else, to sift


class Progress(Struct, frozen=True):
    """Of some curves. The points stand at `b1`, and `void` lanes have made their finds."""

    b1: Annotated[int, Meta(ge=1, le=MAX_B1)]
    b2: B2  # every lane is searched this far
    finished: Count  # leading lanes whose stage 2 GMP-ECM has run
    points: bytes
    void: list[Count]


class RunCurves(Struct, frozen=True, tag=True):
    """Without a B2, the worker takes the one that finds a factor of `size` digits soonest."""

    id: int
    n: str
    family: Family
    first: int
    count: int
    b1: int
    b2: int | None
    size: float
    progress: Progress | None = None


class RunPMinus1(Struct, frozen=True, tag=True):
    id: int
    n: str
    b1: int
    b2: int


class Sift(Struct, frozen=True, tag=True):
    """Many numbers, one to a lane, up to a level. With `lpb` they are the sides of pairs."""

    id: int
    numbers: list[str]
    level: float | None
    lpb: tuple[int, int] | None
    curves: int = 0  # of the level, that they have had
    pieces: dict[int, list[str]] = {}  # which those left


class Cancel(Struct, frozen=True, tag=True):
    id: int


class Found(Struct, frozen=True, tag=True):
    id: Count
    lane: Count
    stage: Annotated[int, Meta(ge=1, le=2)]
    divisor: Decimal


class Saved(Struct, frozen=True, tag=True):
    id: Count
    b2: B2 | None  # once it is chosen
    progress: Progress


class Finished(Struct, frozen=True, tag=True):
    """A curve's witness is the low 32 bits of its Montgomery x after stage 1."""

    id: Count
    b2: B2
    witnesses: bytes = b""
    void: list[Count] = []


class Sifted(Struct, frozen=True, tag=True):
    """By index, the pieces of each number that split, or of both sides of each smooth pair."""

    id: Count
    pieces: Splits
    undecided: Count  # pairs dropped because the effort ran out
    seconds: Annotated[float, Meta(ge=0, le=1e9)]
    kernel_seconds: Annotated[float, Meta(ge=0, le=1e9)]
    curves: Count | None = None  # so far, if this is only a checkpoint


EcmUnit: TypeAlias = RunCurves | RunPMinus1 | Sift | Cancel
EcmResult: TypeAlias = Found | Saved | Finished | Sifted
