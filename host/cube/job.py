"""A cube job as its file states it, and the plan that it is checked into."""

from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, Struct

from rhomill.host.cube.cipher import MAX_ROUNDS
from rhomill.host.cube.notation import Indices, Monomials, Polynomial
from rhomill.host.cube.recipe import Cube, Recipe
from rhomill.host.numbers import Number

MAX_DIMENSION = 64
MAX_KEYS = 1 << 20
MAX_WIDTH = 2048

Rounds = Annotated[int, Meta(ge=0, le=MAX_ROUNDS)]
Position = Annotated[int, Meta(ge=0, lt=MAX_WIDTH)]


class Tester(StrEnum):
    SUMS = "sums"
    ZERO_SUM = "zero-sum"
    BALANCE = "balance"
    SWEEP = "sweep"
    CONSTANCY = "constancy"
    LINEARITY = "linearity"
    NEUTRALITY = "neutrality"
    RECOVER = "recover"
    CLAIMS = "claims"
    SUBCUBES = "subcubes"
    DEGREE = "degree"
    SEARCH = "search"


class RuleTable(Struct, frozen=True, forbid_unknown_fields=True):
    iv: int
    nullify: str
    error: Polynomial = 0


class ClaimTable(Struct, frozen=True, forbid_unknown_fields=True):
    cube: Indices
    superpoly: Polynomial
    rounds: Rounds | None = None
    iv_ones: Indices | None = None


class CubeJob(Struct, frozen=True, forbid_unknown_fields=True, tag_field="attack", tag="cube"):
    """docs/cubes.md describes each key."""

    cipher: str
    rounds: Rounds | None = None
    cube: Indices | None = None
    cubes: list[Indices] | None = None
    claims: list[ClaimTable] | None = None
    iv_ones: Indices = ""
    first_index: Literal[0, 1] = 0
    key: str | None = None
    keys: Annotated[int, Meta(ge=1, le=MAX_KEYS)] | list[str] | None = None
    output_bits: Annotated[int, Meta(ge=1, le=MAX_WIDTH)] | list[Position] | None = None
    dynamic: tuple[RuleTable, ...] = ()
    guess: str = "right"
    sub_sums: bool | None = None
    test: Tester | None = None
    sweep: tuple[Rounds, Rounds] | None = None
    dimension: Annotated[int, Meta(ge=1, le=MAX_DIMENSION)] | None = None
    note: str = ""


class Claim(Struct, frozen=True):
    rounds: int
    superpoly: Monomials


class CubePlan(Struct, frozen=True, tag_field="attack", tag="cube"):
    """Every index counts from 0 here. It is fixed when the database is made."""

    test: Tester
    recipe: Recipe
    cubes: tuple[Cube, ...]
    key_count: int
    given_keys: tuple[Number, ...] = ()
    claims: tuple[Claim, ...] = ()  # one for each cube
    dimension: int = 0  # that a search grows to
    first_index: int = 0  # for showing indices
    piece_bits: int = 0  # a piece has at most 2 to this power of points
    long: bool = False  # its one cube is worth a kernel of its own

    def shown(self, indices: tuple[int, ...]) -> list[int]:
        return [index + self.first_index for index in indices]

    @property
    def sums_a_cube(self) -> int:
        """About how many the tester needs, at most."""
        keys, bits = self.key_count, self.recipe.key_bits
        return {
            Tester.LINEARITY: 7 * keys,
            Tester.NEUTRALITY: (1 + bits + self.recipe.iv_bits) * keys,
            Tester.RECOVER: bits * (bits + 1) // 2 + 2 * keys,
            Tester.SEARCH: self.recipe.iv_bits * keys,
        }.get(self.test, keys)

    @property
    def points(self) -> int:
        """Likewise."""
        dimensions = (
            [self.dimension + 1] if self.dimension else (len(c.variables) for c in self.cubes)
        )
        return self.sums_a_cube * sum(1 << dimension for dimension in dimensions)
