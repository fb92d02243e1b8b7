"""A rho job as its file states it."""

from msgspec import Struct

from rhomill.host.numbers import Number


class CurveTable(Struct, frozen=True, forbid_unknown_fields=True):
    polynomial: tuple[int, ...]
    a: Number
    b: Number
    order: Number
    P: tuple[Number, Number]
    Q: tuple[Number, Number]


class WalkTable(Struct, frozen=True, forbid_unknown_fields=True):
    threshold: int | None = None


class RhoJob(Struct, frozen=True, forbid_unknown_fields=True, tag_field="attack", tag="rho"):
    curve: CurveTable
    walk: WalkTable = WalkTable()
