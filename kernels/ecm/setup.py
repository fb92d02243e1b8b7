"""From a curve's parameter to the curve and its starting point, with no division."""

from typing import TypeAlias

from rhomill.host.ecm.family import Family
from rhomill.kernels.ecm.assembler import Assembler, Value

Ratio: TypeAlias = tuple[Value, Value]
Projective: TypeAlias = tuple[Value, Value, Value]


def montgomery_curve(asm: Assembler, family: Family, sigma: Value) -> tuple[Ratio, Ratio]:
    """(A + 2)/4, and the starting x."""
    one = asm.constant(1)
    if family is Family.PARAM_0:
        u, v = sigma**2 - asm.constant(5), 4 * sigma
        return ((v - u) ** 3 * (3 * u + v), 16 * u**3 * v), (u**3, v**3)
    a24 = sigma, asm.constant(1 << 16) ** 2
    return (a24[0] ** 2, a24[1] ** 2) if family is Family.PARAM_1 else a24, (one + one, one)


def edwards_point(asm: Assembler, parameter: Value, least: int, greatest: int) -> Projective:
    """The starting point, which is all that the formulas need. Lanes' parameters are in this range.

    It comes from a multiple (p : q : r) of (15, 378) on q² = p³ − 9747p + 285714: see Bernstein,
    Birkner and Lange, "Starfish on strike" (2010), Theorem 5.4.
    """
    base = asm.constant(15), asm.constant(378), asm.constant(1)
    point = asm.constant(0), asm.constant(1), asm.constant(0)
    for bit in reversed(range(greatest.bit_length())):
        if greatest >> bit > 1:
            point = _auxiliary_sum(point, point)
        if least >> bit != greatest >> bit:
            total = _auxiliary_sum(point, base)
            p, q, r = (asm.choose(parameter, bit, a, b) for a, b in zip(total, point, strict=True))
            point = p, q, r
        elif greatest >> bit & 1:
            point = _auxiliary_sum(point, base) if greatest >> bit > 1 else base
    p, q, r = point
    pp, pr, rr = p * p, p * r, r * r
    u, v = pp + 114 * pr - 11331 * rr, (p - 213 * r) * (p + 3 * r)
    x = 6 * v * q * r, (p - 105 * r) * (p + 57 * r) * (pp - 66 * pr + 7569 * rr)
    u, v = u**3, v**3
    return x[0] * (u + v), x[1] * (u - v), x[1] * (u + v)


def _auxiliary_sum(one: Projective, other: Projective) -> Projective:
    """The complete law of Renes, Costello and Batina (2016), with a = −9747 and 3b = 857142."""
    xx, yy, zz = (a * b for a, b in zip(one, other, strict=True))

    def cross(i: int, j: int) -> Value:
        return 2 * (one[i] * one[j]) if one is other else one[i] * other[j] + one[j] * other[i]

    xy, yz, xz, azz = cross(0, 1), cross(1, 2), cross(0, 2), 9747 * zz
    axz, bzz = 9747 * xz, 857142 * zz
    plus, minus = yy + bzz - axz, yy + axz - bzz
    slope, rest = xx + xx + xx - azz, 857142 * xz - 9747 * (xx + azz)
    return xy * minus - yz * rest, slope * rest + plus * minus, yz * plus + xy * slope


def montgomery_twin(point: Projective) -> tuple[Ratio, Ratio]:
    """(A + 2)/4 = 1/(1 + d), with d from the curve's equation, and the point's x there."""
    x, y, z = point
    xx, yy, zz = x * x, y * y, z * z
    return (xx * yy, (yy - zz) * (xx + zz)), (z + y, z - y)
