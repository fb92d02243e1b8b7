"""What every tester works with."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from hashlib import shake_128
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rhomill.host.cube.job import CubePlan
from rhomill.host.cube.notation import key_bytes
from rhomill.host.cube.recipe import Cube
from rhomill.host.cube.tally import Batch, Tally

Row: TypeAlias = dict[str, Any]
Sums: TypeAlias = NDArray[np.uint8]


class Report(NamedTuple):
    rows: list[Row]
    summary: str = ""


Testing: TypeAlias = Generator[Batch, Tally, Report]


class Trial:
    def __init__(self, plan: CubePlan, seed: int) -> None:
        self.plan, self._seed, self._draws = plan, seed, 0

    def keys(self) -> list[int]:
        """The job's own, or else as many random ones as it asks for."""
        return [*self.plan.given_keys] or self.draw(self.plan.key_count)

    def draw(self, count: int) -> list[int]:
        """Fresh keys. Stored sums depend on which, so this is part of the database's format."""
        bits = self.plan.recipe.key_bits
        size, self._draws = key_bytes(bits), self._draws + 1
        data = shake_128(f"rhomill keys {self._seed} {self._draws}".encode()).digest(size * count)
        starts = range(0, len(data), size)
        return [int.from_bytes(data[i : i + size], "little") % (1 << bits) for i in starts]

    def labelled(self, sums: Sums) -> Iterator[tuple[Row, int, int]]:
        """The start of a row for each cube and output bit, with the places of those."""
        for c, j in np.ndindex(len(sums), sums.shape[-1]):
            yield (
                label(self.plan, self.plan.cubes[c]) | {"bit": self.plan.recipe.positions[j]},
                c,
                j,
            )


def label(plan: CubePlan, cube: Cube) -> Row:
    return {"cube": plan.shown(cube.variables)}


def by_dimension(cubes: Sequence[Cube]) -> list[list[int]]:
    """The places of the cubes that can share a batch."""
    places = defaultdict(list)
    for place, cube in enumerate(cubes):
        places[len(cube.variables)].append(place)
    return [*places.values()]


def sum_all(cubes: Sequence[Cube], keys: Sequence[int]) -> Generator[Batch, Tally, Sums]:
    """By cube, key and output."""
    found: dict[int, Sums] = {}
    for places in by_dimension(cubes):
        tally = yield Batch([cubes[place] for place in places], keys)
        found.update(zip(places, tally.sums, strict=True))
    return np.stack([found[place] for place in range(len(cubes))])


def evaluate(polynomial: Sequence[Sequence[int]], keys: Sequence[int]) -> Sums:
    masks = [sum(1 << i for i in monomial) for monomial in polynomial]
    return np.array([sum(key & mask == mask for mask in masks) % 2 for key in keys], np.uint8)
