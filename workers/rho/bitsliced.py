"""Drives the bitsliced kernel on any device."""

import numpy as np

from rhomill.host.rho.records import WALKER, Records
from rhomill.host.rho.walk import Walk
from rhomill.kernels.native import LinearMap
from rhomill.kernels.rho.source import BitslicedSource, bitsliced_source
from rhomill.workers.devices.cache import remembered
from rhomill.workers.devices.device import Device
from rhomill.workers.rho.lanes import Lanes
from rhomill.workers.rho.tracers import as_words, linear_map

# Slots for each inversion, which costs about as much as 1.6 steps. A GPU has so many threads
# that longer batches would mostly add to the work in flight.
_MAX_CPU_BATCH = 64
_MAX_GPU_BATCH = 16
_TAG_BYTES = 16


class BitslicedKernel:
    def __init__(self, walk: Walk, device: Device, source: BitslicedSource | None = None) -> None:
        self.device = device
        self.source = source or remembered(
            BitslicedSource,
            (walk.problem.field.exponents, walk.curve.a, device.target),
            lambda: bitsliced_source(walk, device.target),
        )
        self.program = device.load(self.source.text)
        self.to_stored = self.from_stored = None
        if walk.basis.optimal:
            self.to_stored = linear_map(walk.basis.coordinates_of_powers)
            self.from_stored = linear_map(walk.basis.elements)

    @property
    def capacity(self) -> int:
        """The most walks in flight that are of any use."""
        target = self.device.target
        batch = _MAX_GPU_BATCH if target.in_order else _MAX_CPU_BATCH
        thread_bytes = self.source.thread_words(batch) * target.lanes // 8
        thread_bytes += batch * target.lanes * (_TAG_BYTES + WALKER.itemsize)
        return min(self.device.threads, self.device.memory // thread_bytes) * batch * target.lanes

    def lanes(self, walk: Walk, budget: int) -> "BitslicedLanes":
        """At most `budget` walks, unless that is less than one word."""
        slots = max(1, min(budget, self.capacity) // self.device.target.lanes)
        threads = min(slots, self.device.threads)
        return BitslicedLanes(self, walk, threads, slots // threads)


class BitslicedLanes(Lanes):
    def __init__(self, kernel: BitslicedKernel, walk: Walk, threads: int, batch: int) -> None:
        self._kernel, self._device, self._walk = kernel, kernel.device, walk
        target = self._device.target
        self.size = threads * batch * target.lanes
        self._clocks = np.zeros(threads, np.uint64)
        self._clocks_buffer = self._device.upload(self._clocks)
        self._state = (
            self._device.allocate(target.buffer_bytes(threads, kernel.source.thread_words(batch))),
            self._device.allocate(self.size * _TAG_BYTES),
            self._clocks_buffer,
            np.uint32(threads),
            np.uint32(batch),
        )
        self._counters = self._device.allocate(8)
        self._queue, self._room, self._queued = self._device.allocate(WALKER.itemsize), 1, 0

    def fill(self, walkers: Records) -> None:
        assert len(walkers) == self.size
        buffer = self._device.upload(_converted(walkers.copy(), self._kernel.to_stored))
        self._run("trade_all", buffer)
        self._device.read(self._clocks_buffer, self._clocks)  # `buffer` must outlive the launch

    def launch(self, queue: Records, rounds: int) -> None:
        self._queued = len(queue)
        if self._queued > self._room:
            self._room = 2 * self._queued
            self._queue = self._device.allocate(self._room * WALKER.itemsize)
        self._device.write(self._queue, _converted(queue.copy(), self._kernel.to_stored))
        self._device.write(self._counters, np.zeros(2, np.uint32))
        self._run(
            "walk",
            self._queue,
            np.uint32(self._queued),
            self._counters,
            np.uint32(rounds),
            np.uint32(self._walk.threshold),
            np.uint64(self._walk.max_length),
        )

    def collect(self) -> tuple[Records, int]:
        self._device.read(self._counters, taken := np.empty(1, np.uint32))
        self._device.read(self._queue, ended := np.empty(min(taken[0], self._queued), WALKER))
        before = int(self._clocks.sum())
        self._device.read(self._clocks_buffer, self._clocks)
        steps = (int(self._clocks.sum()) - before) * (self.size // len(self._clocks))
        return _converted(ended, self._kernel.from_stored), steps

    def snapshot(self) -> Records:
        walkers = np.empty(self.size, WALKER)
        buffer = self._device.allocate(walkers.nbytes)
        self._run("trade_all", buffer)
        self._device.read(buffer, walkers)
        self._run("trade_all", buffer)
        self._device.read(self._clocks_buffer, self._clocks)
        return _converted(walkers, self._kernel.from_stored)

    def _run(self, name: str, *arguments: object) -> None:
        self._device.launch(self._kernel.program, name, len(self._clocks), *self._state, *arguments)


def _converted(walkers: Records, change: LinearMap | None) -> Records:
    if change:
        change.apply(as_words(walkers))
    return walkers
