"""Batch mode: many numbers, one to a lane, for their factors or for their smoothness."""

from collections.abc import Sequence
from functools import cache
from itertools import count, product, repeat
from math import ceil, log1p, log10

import numpy as np
from gmpy2 import is_power

from rhomill.host.ecm.bounds import Bounds, best_bounds
from rhomill.host.ecm.effort import Effort
from rhomill.host.ecm.family import Family
from rhomill.host.ecm.odds import chance
from rhomill.host.ecm.peeling import peel
from rhomill.host.ecm.rows import KERNEL_BITS, pack, words_for
from rhomill.workers.ecm.mill import Mill
from rhomill.workers.ecm.pool import Pieces, look_prime, run_curve
from rhomill.workers.ecm.steps import Steps

_FAMILY = Family.EDWARDS
_FIRST_PARAMETER = 2
_EASY_LEVEL = 25  # far past what a small or stuck piece needs
# A piece is dropped once the curves would have found this many of the primes that it must have.
# On sieve-like pairs 4 misses 4%, and 6 misses 0.7% for a tenth more time.
_DUE_FINDS = 6


def as_pieces(numbers: Sequence[int]) -> Pieces:
    return Pieces.of(np.arange(len(numbers)), pack(numbers, words_for(max(numbers).bit_length())))


def split_all(mill: Mill, pieces: Pieces, level: float) -> Steps[list[tuple[int, int]]]:
    """Owners and parts of these: primes, and composites that have withstood the level."""
    done: list[tuple[int, int]] = []
    parameters = count(_FIRST_PARAMETER)

    def composites_in(fresh: Pieces) -> Steps[Pieces]:
        left: list[tuple[int, int]] = []
        for turn, (owner, n) in enumerate(fresh.pairs(), 1):
            primes, composites = peel(n)
            done.extend([(owner, prime) for prime in primes])
            left.extend([(owner, composite) for composite in composites])
            if turn % 64 == 0:
                yield
        return fresh.like(left)

    while pieces:
        pool, pieces = (yield from composites_in(pieces)), pieces.like([])
        for bounds in _ladder(level):
            if not pool:
                break
            pool, halves, stuck = yield from run_curve(mill, pool, next(parameters), bounds)
            pool = Pieces.join(pool, (yield from composites_in(halves)))
            pieces = Pieces.join(pieces, stuck)
        done += pool.pairs()
    return done


@cache
def _ladder(level: float) -> list[Bounds]:
    effort, curves = Effort(), list[Bounds]()
    while effort.level < level:
        _, run = effort.next_run(_FAMILY, level, size=1000)
        curves += [Bounds(run.b1, run.b2)] * run.curves
        effort = effort.plus(run)
    return curves


class SmoothnessTest:
    """Numbers 2i and 2i + 1 are a pair. Its smaller side goes first, since it fails for less."""

    def __init__(
        self, mill: Mill, sides: Pieces, lpb: tuple[int, int], level: float | None
    ) -> None:
        self._mill, self._sides, self._lpb, self._level = mill, sides, np.array(lpb), level
        self._failed, self.undecided = np.zeros((2, len(sides) // 2), bool)
        self._small: list[Pieces] = []

    def run(self) -> Steps[dict[int, list[int]]]:
        """The primes of each side of each smooth pair."""
        sides, is_even = self._sides, self._sides.rows[:, 0] & 1 == 0
        evens = [(i, part) for i, n in sides[is_even].pairs() for part in _twos_and_rest(n)]
        pieces = yield from self._sort(Pieces.join(sides[~is_even], sides.like(evens)))
        is_larger = sides.bits[pieces.owners] > sides.bits[pieces.owners ^ 1]
        for larger, side in product((False, True), (0, 1)):
            turn = pieces[(is_larger == larger) & (pieces.owners % 2 == side)]
            yield from self._sift(self._alive(turn), int(self._lpb[side]))

        smooth = {i: list[int]() for i in np.flatnonzero(~self._failed.repeat(2)).tolist()}
        small = self._alive(Pieces.join(*self._small))
        for i, prime in (yield from split_all(self._mill, small, _EASY_LEVEL)):
            smooth[i].append(prime)
        return smooth

    def _alive(self, pieces: Pieces) -> Pieces:
        return pieces[~self._failed[pieces.owners >> 1]]

    def _sort(self, pieces: Pieces) -> Steps[Pieces]:
        """Keeps the small, fails the pairs of large primes, and returns the rest."""
        is_large = pieces.bits > self._lpb[pieces.owners & 1]
        self._small.append(pieces[~is_large])
        large = pieces[is_large]
        looks_prime = yield from look_prime(self._mill, large)
        self._failed[large.owners[looks_prime] >> 1] = True
        return self._alive(large)

    def _sift(self, pool: Pieces, lpb: int) -> Steps[None]:
        easy = pool.like([])
        for parameter, (bounds, most) in enumerate(_trials(lpb, self._level), _FIRST_PARAMETER):
            if not pool:
                break
            pool, halves, stuck = yield from run_curve(self._mill, pool, parameter, bounds)
            pool, easy = (
                Pieces.join(pool, (yield from self._sort(halves))),
                Pieces.join(easy, stuck),
            )
            # A power has fewer distinct primes for curves to find, and needs none.
            spent = pool[pool.bits > most]
            are_powers = np.array([is_power(n) for _, n in spent.pairs()], bool)
            self._drop(spent[~are_powers])
            pool, easy = self._alive(pool[pool.bits <= most]), Pieces.join(easy, spent[are_powers])
        parts = yield from split_all(self._mill, self._alive(easy), _EASY_LEVEL)
        self._drop((yield from self._sort(easy.like(parts))))

    def _drop(self, pieces: Pieces) -> None:
        pairs = self._alive(pieces).owners >> 1
        self.undecided[pairs] = self._failed[pairs] = True


def _twos_and_rest(n: int) -> list[int]:
    twos = (n & -n).bit_length() - 1
    return [2] * twos + [n >> twos]


@cache
def _trials(lpb: int, level: float | None) -> list[tuple[Bounds, int]]:
    """Each curve's bounds, and the bits of the largest piece that is worth keeping after it."""
    if level:
        *curves, last = _ladder(level)
        return [*zip(curves, repeat(KERNEL_BITS)), (last, 0)]
    bounds = best_bounds(_FAMILY, size := lpb * log10(2) + 0.5)
    needed = _DUE_FINDS / -log1p(-min(0.5, chance(_FAMILY, size, *bounds)))  # curves × primes
    return [(bounds, (ceil(needed / run) - 1) * lpb) for run in range(1, ceil(needed / 2) + 1)]
