"""Koblitz curves y² + xy = x³ + ax² + 1, in affine coordinates."""

from typing import NamedTuple, TypeAlias

from gmpy2 import mpz

from rhomill.host.rho.field import BinaryField


class Affine(NamedTuple):
    x: mpz
    y: mpz


Point: TypeAlias = Affine | None  # None is the point at infinity


class KoblitzCurve:
    def __init__(self, field: BinaryField, a: int) -> None:
        self.field = field
        self.a = a
        self.trace = 1 if a else -1  # Frobenius satisfies σ² = trace·σ - 2

    def count_points(self) -> int:
        previous, trace = 2, self.trace
        for _ in range(self.field.degree - 1):
            previous, trace = trace, self.trace * trace - 2 * previous
        return (1 << self.field.degree) + 1 - trace

    def contains(self, point: Affine) -> bool:
        field, (x, y) = self.field, point
        return bool(field.multiply(y, x ^ y) == field.multiply(field.square(x), x ^ self.a) ^ 1)

    def negate(self, point: Point) -> Point:
        return point and Affine(point.x, point.x ^ point.y)

    def frobenius(self, point: Point, power: int = 1) -> Point:
        return point and Affine(*(self.field.frobenius(c, power) for c in point))

    def add(self, p: Point, q: Point) -> Point:
        if p is None or q is None:
            return p or q
        if p == self.negate(q):
            return None
        field = self.field
        if p == q:
            slope = p.x ^ field.multiply(p.y, field.invert(p.x))
        else:
            slope = field.multiply(p.y ^ q.y, field.invert(p.x ^ q.x))
        x = field.square(slope) ^ slope ^ p.x ^ q.x ^ self.a
        return Affine(x, field.multiply(slope, p.x ^ x) ^ x ^ p.y)

    def multiply(self, k: int, point: Point) -> Point:
        """k·point, for k ≥ 0."""
        total: Point = None
        for digit in f"{k:b}":
            total = self.add(total, total)
            if digit == "1":
                total = self.add(total, point)
        return total
