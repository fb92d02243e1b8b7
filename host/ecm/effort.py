"""The curves that a number has withstood, and those to run next.

A number is at level t when they would be expected to find a t-digit factor once.
"""

from math import ceil, exp, inf
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from rhomill.host.ecm.bounds import best_bounds
from rhomill.host.ecm.family import Family
from rhomill.host.ecm.odds import SIZES, chance, chances

MAX_LEVEL = 80
_RUNGS = (6, 9, 12, *range(15, MAX_LEVEL + 1, 5))
_SLACK = 1e-6


class Run(NamedTuple):
    family: Family
    b1: int
    b2: int
    curves: int


class Effort(Struct, frozen=True):
    done: float = 0  # a level that was reached elsewhere
    runs: tuple[Run, ...] = ()

    def plus(self, run: Run) -> Self:
        same = sum(old.curves for old in self.runs if old[:3] == run[:3])
        others = [old for old in self.runs if old[:3] != run[:3]]
        merged = sorted([*others, run._replace(curves=run.curves + same)])
        return structs.replace(self, runs=tuple(run for run in merged if run.curves > 0))

    @property
    def curves(self) -> int:
        return sum(run.curves for run in self.runs)

    @property
    def level(self) -> float:
        finds = self._log_finds()
        if finds[0] < 0:
            return self.done
        return max(self.done, float(np.interp(0, -finds, SIZES)) + _SLACK)

    def expected_finds(self, size: float) -> float:
        return exp(np.interp(size, SIZES, self._log_finds()))

    def chance_missed(self, size: float) -> float:
        return exp(-self.expected_finds(size))

    def next_run(self, family: Family, goal: float, size: int) -> tuple[float, Run]:
        """The next rung, and the curves that reach it. The number has `size` digits."""
        level = self.level
        rung = min(next((r for r in _RUNGS if r > level), inf), goal, MAX_LEVEL)
        aim = min(rung, max(_RUNGS[0], ceil(size / 2)))
        bounds = best_bounds(family, aim)
        wanting = 1 - self.expected_finds(aim) if level < aim else 1
        return aim, Run(family, *bounds, max(1, ceil(wanting / chance(family, aim, *bounds))))

    def _log_finds(self) -> NDArray[np.float64]:
        finds = np.full(len(SIZES), 1e-300)
        for run in self.runs:
            finds += run.curves * chances(*run[:3])
        if self.done:
            bounds = best_bounds(Family.PARAM_0, self.done)
            elsewhere = np.log(chances(Family.PARAM_0, *bounds) + 1e-300)
            finds += np.exp(elsewhere - np.interp(self.done, SIZES, elsewhere))
        return np.asarray(np.log(finds))


def sieve_is_faster(level: float, size: int) -> bool:
    """The customary depth before a sieve is 4/13 of the digits. Ours is cheaper by a rung."""
    return level >= size * 4 / 13 + 5 and size >= 50
