"""A second worker does a sample of the first one's work again, without seeing its result."""

from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

from rhomill.host.cube.units import Piece
from rhomill.host.ecm.units import RunCurves, Sift
from rhomill.host.rho.units import Rewalk

Question: TypeAlias = Rewalk | RunCurves | Sift | Piece


class Audit(Struct, frozen=True, tag=True):
    id: int
    question: Question


class Audited(Struct, frozen=True, tag=True):
    """docs/formats.md gives the answer to each kind of question."""

    id: Annotated[int, Meta(ge=0, le=1 << 48)]
    answer: bytes
