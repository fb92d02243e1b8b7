"""A checked logarithm problem: whatever passes here has an answer that rho can find."""

from functools import cached_property
from math import isqrt, pi, sqrt

from gmpy2 import is_prime, mpz

from rhomill.host.errors import BadInputError
from rhomill.host.rho.curve import Affine, KoblitzCurve, Point
from rhomill.host.rho.field import BinaryField
from rhomill.host.rho.job import CurveTable

MAX_DEGREE = 163
# Below this order the walk has too few orbits to behave randomly, and a table is instant.
MIN_WALK_ORDER = 1 << 20


class Problem:
    """Find k with Q = k·P, where P has prime order on a Koblitz curve."""

    def __init__(self, table: CurveTable) -> None:
        self.field = _checked_field(table.polynomial)
        if table.a not in (0, 1) or table.b != 1:
            raise BadInputError("only Koblitz curves are supported: a must be 0 or 1, and b be 1.")
        self.curve = KoblitzCurve(self.field, int(table.a))
        self.base = self._checked_point("P", *table.P)
        self.target = self._checked_point("Q", *table.Q)
        self.order = int(table.order)

    def check_group(self) -> None:
        """Refuse a wrong order, and a Q that has no logarithm."""
        count = self.curve.count_points()
        if self.order < 2 or count % self.order:
            raise BadInputError(
                f"order is not the order of P: it does not divide the curve's {count:#x} points."
            )
        if self.curve.multiply(self.order, self.base) is not None:
            raise BadInputError(
                "order is not the order of P: order·P is not the point at infinity."
            )
        if not is_prime(self.order):
            raise BadInputError("order is not prime. Give P's exact order, which must be prime.")
        # No curve within MAX_DEGREE has two subgroups of one prime order ≥ MIN_WALK_ORDER.
        if self.curve.multiply(self.order, self.target) is not None or (
            self.order < MIN_WALK_ORDER and self.direct_log is None
        ):
            raise BadInputError(
                "Q is not in the subgroup that P generates, so it has no logarithm."
            )

    def is_log(self, k: int) -> bool:
        return self.curve.multiply(k, self.base) == self.target

    @property
    def expected_steps(self) -> float:
        """The mean length of an ideal walk on the orbits of negation and Frobenius."""
        return sqrt(pi * self.order / (4 * self.field.degree))

    @cached_property
    def direct_log(self) -> int | None:
        """The logarithm, where it needs no walk: a small group, or Q in the orbit of P."""
        if self.order < MIN_WALK_ORDER:
            return self._baby_giant_log()
        return self.orbit_multiplier(self.base, self.target)

    @cached_property
    def eigenvalue(self) -> int:
        """The s with σ(P) = s·P. It is a root of s² - trace·s + 2 and of s^m - 1."""
        u, v = 1, 0  # σ^i = u + v·σ
        for _ in range(self.field.degree):
            u, v = -2 * v, u + self.curve.trace * v
        return (1 - u) * pow(v, -1, self.order) % self.order

    def orbit_multiplier(self, source: Point, image: Point) -> int | None:
        """The ±s^i that takes `source` to `image`, or None if their orbits differ."""
        for power in range(self.field.degree):
            if image in (source, self.curve.negate(source)):
                sign = 1 if image == source else -1
                return sign * pow(self.eigenvalue, power, self.order) % self.order
            source = self.curve.frobenius(source)
        return None

    def _baby_giant_log(self) -> int | None:
        stride = isqrt(self.order) + 1
        babies: dict[Point, int] = {}
        point: Point = None
        for i in range(stride):
            babies.setdefault(point, i)
            point = self.curve.add(point, self.base)
        giant, point = self.curve.negate(point), self.target
        for i in range(stride):
            if point in babies:
                return (i * stride + babies[point]) % self.order
            point = self.curve.add(point, giant)
        return None

    def _checked_point(self, name: str, x: int, y: int) -> Affine:
        point = Affine(mpz(x), mpz(y))
        in_field = all(0 <= c < 1 << self.field.degree for c in point)
        if not in_field or not self.curve.contains(point):
            raise BadInputError(
                f"{name} is not on the curve. "
                f"Coordinates are read in the polynomial basis of {self.field}."
            )
        return point


def _checked_field(exponents: tuple[int, ...]) -> BinaryField:
    if not exponents or min(exponents) < 0 or len(set(exponents)) < len(exponents):
        raise BadInputError("polynomial must list distinct exponents, such as [131, 13, 2, 1, 0].")
    degree = max(exponents)
    if degree > MAX_DEGREE or not is_prime(degree):
        raise BadInputError(
            f"polynomial has degree {degree}, but the degree must be a prime up to {MAX_DEGREE}."
        )
    field = BinaryField(exponents)
    if not field.is_irreducible():
        raise BadInputError(f"the polynomial {field} is reducible, so it defines no field.")
    return field
