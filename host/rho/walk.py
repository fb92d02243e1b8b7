"""The reference walk, and the identity that decides which walks can collide."""

from collections.abc import Sequence
from functools import cached_property
from math import ceil

from msgspec import Struct

from rhomill.host.errors import BadInputError
from rhomill.host.rho.curve import Affine, Point
from rhomill.host.rho.mixer import MASK, expand, splitmix64
from rhomill.host.rho.normal_basis import NormalBasis
from rhomill.host.rho.odds import distinguished_share
from rhomill.host.rho.problem import Problem

POWERS = range(3, 11)  # the j of σ^j
MAX_START_TERMS = 128
# A walk this many times the mean length is taken for a cycle; one honest walk in e^20 is too.
CYCLE_LENGTHS = 20


class WalkIdentity(Struct, frozen=True, forbid_unknown_fields=True):
    """Everything beside the job that a stored point depends on. See docs/formats.md."""

    threshold: int
    version: int = 1
    mixer: str = "splitmix64"
    basis: str = "type-2-else-first-mixed"
    hash: str = "splitmix64-of-least-rotation"

    def check_supported(self) -> None:
        if self != (ours := WalkIdentity(self.threshold)):
            raise BadInputError(
                f"the campaign uses {self}, but this rhomill has {ours}, and their points "
                "would never collide. Use the release that started the campaign."
            )


class Walk:
    """The ECC2K-130 walk of Bailey et al., on any Koblitz curve."""

    def __init__(self, problem: Problem, threshold: int) -> None:
        self.problem = problem
        self.curve = problem.curve
        self.degree = problem.field.degree
        self.threshold = threshold
        share = distinguished_share(problem, threshold)
        self.points_per_step = share / (1 - share)  # a start can be distinguished, at no step
        self.max_length = ceil(CYCLE_LENGTHS / share)

    def with_threshold(self, threshold: int) -> "Walk":
        other = Walk(self.problem, threshold)
        other.basis = self.basis
        return other

    @cached_property
    def basis(self) -> NormalBasis:
        return NormalBasis(self.problem.field)

    @cached_property
    def start_terms(self) -> list[Affine]:
        """σ^i(P), for each i that a start can use."""
        xs, ys = map(self.problem.field.conjugates, self.problem.base)
        return list(map(Affine, xs, ys))[:MAX_START_TERMS]

    def start_powers(self, seed: int) -> list[int]:
        bits = expand(seed, MAX_START_TERMS)
        return [i for i in range(min(self.degree, MAX_START_TERMS)) if bits >> i & 1]

    def start(self, seed: int) -> Point:
        """Q + Σ cᵢσⁱ(P), the bits cᵢ expanded from the seed."""
        point: Point = self.problem.target
        for i in self.start_powers(seed):
            point = self.curve.add(point, self.start_terms[i])
        return point

    def power(self, point: Affine) -> int:
        return POWERS[self.basis.weight(point.x) // 2 % 8]

    def step(self, point: Affine) -> Affine:
        """One step. It commutes with negation and Frobenius, so whole orbits merge."""
        after = self.curve.add(point, self.curve.frobenius(point, self.power(point)))
        assert after is not None, "only x = 0 and x = 1 equal a conjugate"
        return after

    def is_distinguished(self, point: Affine) -> bool:
        return self.basis.weight(point.x) <= self.threshold

    def hash(self, point: Affine) -> int:
        """64 bits that name the point's orbit."""
        m, x = self.degree, int(self.basis.coordinates(point.x))
        least = min((x >> i | x << (m - i)) % (1 << m) for i in range(m))
        digest = 0
        for shift in range(0, m, 64):
            digest = splitmix64(digest ^ (least >> shift & MASK))
        return digest

    def coefficients(self, seed: int, counts: Sequence[int]) -> tuple[int, int]:
        """The (u, v) of the point u·P + v·Q that a walk reaches by using each j so many times."""
        order, s = self.problem.order, self.problem.eigenvalue
        v = 1
        for power, count in zip(POWERS, counts, strict=True):
            v = v * pow(1 + s**power, count, order) % order
        return v * sum(pow(s, i, order) for i in self.start_powers(seed)) % order, v
