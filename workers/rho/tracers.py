"""One walk at a time: starts, retraces, and the verdict on a walk that has ended."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from enum import IntEnum
from typing import ClassVar, SupportsInt

import numpy as np

from rhomill.host.rho.curve import Affine
from rhomill.host.rho.records import LIMBS, WALKER, Records, Words, position, to_limbs
from rhomill.host.rho.walk import POWERS, Walk
from rhomill.kernels import native

_STARTS_A_THREAD = 8192


class Ending(IntEnum):
    DISTINGUISHED = 0
    CYCLE = 1
    EXCEPTIONAL = 2  # x is 0 or 1, or the start was the point at infinity
    FAULTY = 3  # no correct device could have ended it so


class Tracer(ABC):
    slice_steps: ClassVar[int]  # as many as take a few milliseconds

    def __init__(self, walk: Walk) -> None:
        self.walk = walk

    @abstractmethod
    def start(self, seeds: Words) -> Records:
        """A walker for each seed. The point at infinity has x = y = 0."""

    @abstractmethod
    def follow(self, walker: Records, limit: int, counts: Words) -> bool:
        """Step an array of one walker until it ends (true) or is `limit` long, counting each j."""

    @abstractmethod
    def weights(self, walkers: Records) -> Words: ...

    @abstractmethod
    def on_curve(self, walkers: Records) -> Words: ...

    @abstractmethod
    def hashes(self, walkers: Records) -> Words: ...

    def endings(self, walkers: Records) -> Records:
        """Why each walk ended. One wrong bit anywhere along a walk takes it off the curve."""
        weights = self.weights(walkers)
        verdicts = {
            Ending.EXCEPTIONAL: (weights == 0) | (weights == self.walk.degree),
            Ending.FAULTY: self.on_curve(walkers) == 0,
            Ending.CYCLE: walkers["length"] > self.walk.max_length,
            Ending.DISTINGUISHED: weights <= self.walk.threshold,
        }
        return np.select(list(verdicts.values()), list(verdicts), Ending.FAULTY)


def new_walkers(seeds: Words) -> Records:
    walkers = np.zeros(len(seeds), WALKER)
    walkers["seed"] = seeds
    return walkers


def new_counts() -> Words:
    return np.zeros(len(POWERS), np.uint64)


def linear_map(columns: Iterable[SupportsInt]) -> native.LinearMap:
    return native.LinearMap(to_limbs(columns).tolist())


def as_words(walkers: Records) -> Words:
    """The same memory, in the shape that native code takes."""
    return walkers.view(np.uint64).reshape(-1, 2 + 2 * LIMBS)


class ReferenceTracer(Tracer):
    slice_steps = 16

    def start(self, seeds: Words) -> Records:
        walkers = new_walkers(seeds)
        for walker in walkers:
            walker["x"], walker["y"] = to_limbs(self.walk.start(int(walker["seed"])) or (0, 0))
        return walkers

    def follow(self, walker: Records, limit: int, counts: Words) -> bool:
        point = position(walker[0])
        while not self._ends(point) and walker["length"][0] < limit:
            counts[POWERS.index(self.walk.power(point))] += 1
            point = self.walk.step(point)
            walker["length"] += 1
        walker["x"], walker["y"] = to_limbs(point)
        return self._ends(point)

    def weights(self, walkers: Records) -> Words:
        return np.array([self.walk.basis.weight(position(w).x) for w in walkers], np.uint64)

    def on_curve(self, walkers: Records) -> Words:
        return np.array([self.walk.curve.contains(position(w)) for w in walkers], np.uint64)

    def hashes(self, walkers: Records) -> Words:
        return np.array([self.walk.hash(position(w)) for w in walkers], np.uint64)

    def _ends(self, point: Affine) -> bool:
        return self.walk.is_distinguished(point) or point.x == 1


class PackedTracer(Tracer):
    slice_steps = 1 << 14

    def __init__(self, walk: Walk, use_pclmul: bool = True) -> None:
        super().__init__(walk)
        modulus = to_limbs([walk.problem.field.modulus])[0].tolist()
        points = [walk.problem.target, *walk.start_terms]
        self._kernel = native.PackedWalk(
            native.PackedField(modulus, walk.degree, use_pclmul),
            bool(walk.curve.a),
            walk.threshold,
            linear_map(walk.basis.coordinates_of_powers),
            to_limbs(c for point in points for c in point).tolist(),
        )

    def start(self, seeds: Words) -> Records:
        walkers = new_walkers(seeds)
        if len(walkers) <= _STARTS_A_THREAD:
            self._kernel.start(as_words(walkers))
        else:  # a GPU needs millions before its first launch
            shares = np.array_split(as_words(walkers), 1 + len(walkers) // _STARTS_A_THREAD)
            with ThreadPoolExecutor() as pool:
                list(pool.map(self._kernel.start, shares))
        return walkers

    def follow(self, walker: Records, limit: int, counts: Words) -> bool:
        return self._kernel.follow(as_words(walker), limit, counts)

    def weights(self, walkers: Records) -> Words:
        self._kernel.weights(as_words(walkers), out := np.empty(len(walkers), np.uint64))
        return out

    def on_curve(self, walkers: Records) -> Words:
        self._kernel.on_curve(as_words(walkers), out := np.empty(len(walkers), np.uint64))
        return out

    def hashes(self, walkers: Records) -> Words:
        self._kernel.hashes(as_words(walkers), out := np.empty(len(walkers), np.uint64))
        return out


class Retracing:
    """The walk of a stored point, run again in slices so that its owner stays responsive."""

    def __init__(self, tracer: Tracer, point: Records) -> None:
        self._tracer, self._point = tracer, point
        self._walker = tracer.start(np.array([point["seed"]]))
        self.counts = new_counts()
        self._ended = False

    @property
    def length(self) -> int:
        return int(self._walker["length"][0])

    @property
    def hash(self) -> int:
        return int(self._tracer.hashes(self._walker)[0])

    def advance(self) -> bool:
        """Take a few milliseconds' steps. True once there are no more to take."""
        limit = min(self.length + self._tracer.slice_steps, int(self._point["length"]))
        self._ended = self._tracer.follow(self._walker, limit, self.counts)
        return self._ended or self.length == int(self._point["length"])

    @property
    def ends_there(self) -> bool:
        """After as many steps as its point says."""
        return self._ended and self.length == int(self._point["length"])

    def confirms_point(self) -> bool:
        return self.ends_there and self.hash == int(self._point["hash"])
