"""Sums the pieces that a worker is given, in order."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from time import monotonic
from typing import TypeAlias

from rhomill.host.audits import Audit, Audited
from rhomill.host.cube import reference
from rhomill.host.cube.cipher import Cipher
from rhomill.host.cube.job import CubePlan
from rhomill.host.cube.recipe import Cube, Recipe, cipher_of
from rhomill.host.cube.units import (
    CubeRequest,
    CubeResult,
    Piece,
    Records,
    Summed,
    Visited,
    fingerprint,
)
from rhomill.kernels.cube.source import CubeSource
from rhomill.kernels.target import Target
from rhomill.workers.cube.kernel import CubeKernel, source_for
from rhomill.workers.cube.selftest import self_test
from rhomill.workers.devices.device import Device

# Fills in a piece's blank records, and pauses often with the number of points since the last pause.
Summing: TypeAlias = Callable[[Piece, Records], Iterator[int]]

_QUEUE_SECONDS = 1  # longer than a launch and a commit
_WORK_SECONDS = 0.02
_AUDITS_AT_ONCE = 4


def own_cube(plan: CubePlan) -> Cube | None:
    return plan.cubes[0] if plan.long else None


def plan_source(cipher: Cipher, plan: CubePlan, target: Target) -> CubeSource:
    return source_for(cipher, plan.recipe, target, own_cube(plan), plan.piece_bits * plan.long)


def proven_kernel(cipher: Cipher, plan: CubePlan, device: Device) -> CubeKernel:
    kernel = CubeKernel(device, plan.recipe, plan_source(cipher, plan, device.target))
    self_test(cipher, kernel, own_cube(plan))
    return kernel


def summing_on(cipher: Cipher, plan: CubePlan, device: Device | None) -> Summing:
    if device:
        return proven_kernel(cipher, plan, device).summing
    return partial(reference.summing, cipher, plan.recipe)


def open_engine(plan: CubePlan, device: Device | None, cipher_file: str | None) -> "CubeEngine":
    return CubeEngine(plan.recipe, summing_on(cipher_of(plan.recipe, cipher_file), plan, device))


class CubeEngine:
    """It has no checkpoints: a piece is seconds of work, and one that is cut short is redone."""

    checkpoint_bytes = 0

    def __init__(self, recipe: Recipe, summing: Summing) -> None:
        self._recipe, self._summing = recipe, summing
        self._queue: deque[Piece] = deque()
        self._audits: deque[Audit] = deque()  # which go first
        self._progress = self._run()
        self._backlog = 0  # points taken, and not yet visited
        self._visited, self._busy, self._clock = 0, 0.0, monotonic()

    @property
    def starved(self) -> bool:
        return not (self._queue or self._audits)

    @property
    def audits_wanted(self) -> int:
        return 0 if self._audits else _AUDITS_AT_ONCE

    def request(self) -> CubeRequest:
        rate = self._visited / self._busy if self._busy else 0
        return CubeRequest(max(0, 1 + int(rate * _QUEUE_SECONDS) - self._backlog), self.starved)

    def take(self, unit: Piece | Audit) -> None:
        if isinstance(unit, Piece) and self._queue and self._queue[-1].batch != unit.batch:
            # Others have finished that batch.
            self._queue.clear()
            self._progress = self._run()
            self._backlog = sum(_piece(audit).points for audit in self._audits)
        if self.starved:
            self._clock = monotonic()
        if isinstance(unit, Audit):
            self._audits.append(unit)
        else:
            self._queue.append(unit)
        self._backlog += _piece(unit).points

    def work(self) -> list[CubeResult | Audited]:
        results: list[CubeResult | Audited] = []
        points, deadline = 0, monotonic() + _WORK_SECONDS
        while not self.starved:
            if not isinstance(progress := next(self._progress), int):
                results.append(progress)
                continue  # so that the device has its next launch before we return
            points += progress
            if monotonic() > deadline:
                break
        if results or points:
            self._busy += monotonic() - self._clock
            self._visited, self._backlog = self._visited + points, self._backlog - points
            self._clock = monotonic()
        return [*results, Visited(points)] if points else results

    def pause(self) -> list[CubeResult]:
        return []

    def checkpoint(self) -> list[CubeResult]:
        return []

    def close(self) -> None:
        pass

    def _run(self) -> Iterator[int | Summed | Audited]:
        while True:
            line = self._audits or self._queue
            piece = _piece(line[0])
            yield from self._summing(piece, records := piece.blank(self._recipe))
            data = records.tobytes()
            if isinstance(unit := line.popleft(), Audit):
                yield Audited(unit.id, fingerprint(data))
            else:
                yield Summed(piece.batch, piece.number, data, piece.checksum(data))


def _piece(unit: Piece | Audit) -> Piece:
    piece = unit.question if isinstance(unit, Audit) else unit
    assert isinstance(piece, Piece)
    return piece
