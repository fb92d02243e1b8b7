"""The ECM engine. One task has the mill; beside a GPU, another may be out with GMP-ECM."""

from collections import deque
from dataclasses import dataclass, field
from time import monotonic

from gmpy2 import lcm, mpz
from msgspec import structs

from rhomill.host.audits import Audit, Audited
from rhomill.host.ecm.bounds import products
from rhomill.host.ecm.peeling import decimal
from rhomill.host.ecm.rows import KERNEL_BITS
from rhomill.host.ecm.units import (
    Cancel,
    EcmRequest,
    EcmResult,
    EcmUnit,
    Finished,
    Found,
    RunCurves,
    RunPMinus1,
    Saved,
    Sift,
    weight,
)
from rhomill.workers.devices.device import Device
from rhomill.workers.devices.fpga import Fpga
from rhomill.workers.ecm.auditing import answer
from rhomill.workers.ecm.batch import Batch
from rhomill.workers.ecm.mill import Mill
from rhomill.workers.ecm.p_minus_1 import p_minus_1
from rhomill.workers.ecm.second_stage import SecondStage, outside_cores
from rhomill.workers.ecm.selftest import open_mill
from rhomill.workers.ecm.sift_units import Sifting
from rhomill.workers.ecm.steps import Steps

_WORK_SECONDS = 0.1
_UNIT_SECONDS = 2  # of work asked for at once
_LEAD_SECONDS = 1  # it asks this long before it runs out
_MOST_NUMBERS = 1 << 17  # in one sifting, unless the lanes take more
_REPEATS_REPORTED = 8  # finds that add no prime, since they may yet separate two
_AUDITS_AT_ONCE = 2


def open_engine(device: Device | Fpga | None) -> "EcmEngine":
    mill = open_mill(device)
    is_gpu = isinstance(device, Device) and device.target.in_order
    return EcmEngine(mill, SecondStage(mill, outside_cores(device)), overlaps=is_gpu)


@dataclass
class _Task:
    unit: RunCurves | RunPMinus1 | None  # none while sifting or auditing
    steps: Steps[None] = field(init=False)
    batch: Batch | None = None
    sifting: Sifting | None = None
    due: float = 0  # when it is expected to end
    saved: tuple[int, int, int] = (0, 0, 0)
    reported: set[int] = field(default_factory=set)
    known: int = 1  # a multiple of each reported divisor


class EcmEngine:
    def __init__(self, mill: Mill, second_stage: SecondStage, overlaps: bool) -> None:
        self._mill, self._second_stage, self._overlaps = mill, second_stage, overlaps
        self._queue: deque[RunCurves | RunPMinus1] = deque()
        self._sifts: list[Sift] = []
        self._audits: deque[Audit] = deque()
        self._inside: _Task | None = None
        self._outside: _Task | None = None
        self._results: list[EcmResult | Audited] = []
        self._work_rate = self._number_rate = 0.0  # a second, of late
        self._bits = KERNEL_BITS  # of the last curves, since each size has its own lanes

    @property
    def checkpoint_bytes(self) -> int:
        return sum(task.batch.curves.points.nbytes for task in self._tasks() if task.batch)

    @property
    def starved(self) -> bool:
        return not (self._queue or self._sifts or self._audits or self._tasks())

    @property
    def audits_wanted(self) -> int:
        return 0 if self._audits or self._is_busy() else _AUDITS_AT_ONCE

    def request(self) -> EcmRequest:
        lanes = self._mill.lanes(self._bits)
        if self._is_busy():
            return EcmRequest(lanes)
        numbers = max(2 * lanes, min(_MOST_NUMBERS, int(self._number_rate * _UNIT_SECONDS)))
        return EcmRequest(lanes, 1 + int(self._work_rate * _UNIT_SECONDS), numbers)

    def take(self, unit: EcmUnit | Audit) -> None:
        if isinstance(unit, Audit):
            self._audits.append(unit)
        elif isinstance(unit, Sift):
            self._sifts.append(unit)
        elif not isinstance(unit, Cancel):
            self._queue.append(unit)
        else:
            self._queue = deque(other for other in self._queue if other.id != unit.id)
            for task in self._tasks():
                if task.unit and task.unit.id == unit.id:
                    self._end(task)

    def work(self) -> list[EcmResult | Audited]:
        deadline = monotonic() + _WORK_SECONDS
        while not (self.starved or self._results) and monotonic() < deadline:
            if not self._inside and (self._overlaps or not self._outside):
                self._inside = self._next_task()
            for task in self._tasks():
                if next(task.steps, True):
                    self._end(task)
                self._report_finds(task)
                if task.batch:
                    self._bits = min(KERNEL_BITS, task.batch.curves.bits)
        results, self._results = self._results, []
        return results

    def pause(self) -> list[EcmResult]:
        return []

    def checkpoint(self) -> list[EcmResult]:
        saves: list[EcmResult] = []
        for task in self._tasks():
            saves += task.sifting.checkpoint() if task.sifting else []
            if (batch := task.batch) and batch.b1 > 1 and isinstance(task.unit, RunCurves):
                if (position := (batch.b1, batch.b2, batch.finished)) != task.saved:
                    saves.append(Saved(task.unit.id, task.unit.b2, batch.progress()))
                task.saved = position
        return saves

    def close(self) -> None:
        for task in self._tasks():
            self._end(task)

    def _is_busy(self) -> bool:
        is_long = self._inside and self._inside.due > monotonic() + _LEAD_SECONDS
        return bool(is_long or self._queue or self._sifts or (self._outside and not self._overlaps))

    def _tasks(self) -> list[_Task]:
        return [task for task in (self._inside, self._outside) if task]

    def _end(self, task: _Task) -> None:
        task.steps.close()
        self._inside = None if self._inside is task else self._inside
        self._outside = None if self._outside is task else self._outside

    def _next_task(self) -> _Task | None:
        if self._audits:
            (task := _Task(None)).steps = self._audit(self._audits[0])
            return task
        if not (self._queue or self._sifts):
            return None
        task = _Task(unit := self._queue.popleft() if self._queue else None)
        if isinstance(unit, RunCurves):
            task.steps = self._run_curves(task, unit)
        else:
            task.steps = self._run_p_minus_1(unit) if unit else self._sift(task)
        return task

    def _audit(self, audit: Audit) -> Steps[None]:
        result = Audited(audit.id, (yield from answer(self._mill, audit.question)))
        self._results.append(result)
        self._audits.popleft()

    def _run_p_minus_1(self, unit: RunPMinus1) -> Steps[None]:
        if find := (yield from p_minus_1(mpz(unit.n), unit.b1, unit.b2)):
            self._results.append(Found(unit.id, 0, find.stage, decimal(find.divisor)))
        self._results.append(Finished(unit.id, unit.b2))

    def _run_curves(self, task: _Task, unit: RunCurves) -> Steps[None]:
        parameters, started = range(unit.first, unit.first + unit.count), monotonic()
        batch = task.batch = Batch(self._mill, int(mpz(unit.n)), unit.family, parameters)
        if unit.progress:
            batch.restore(unit.progress)
        each = products(unit.family, unit.b1, unit.b2 or 0) * weight(batch.curves.bits)
        task.due = started + each * unit.count / (self._work_rate or 1e12)

        yield from batch.stage1(unit.b1)
        b2 = unit.b2
        if b2 is None:
            b2 = yield from self._second_stage.choose_b2(batch, unit.size)
        unit = task.unit = structs.replace(unit, b2=b2)
        if (yield from self._second_stage.is_faster_outside(batch, b2)):
            while self._outside:
                yield
            self._inside, self._outside = None, task
            yield from self._second_stage.run_outside(batch, unit.b1, b2)
            if batch.b2 < b2:
                self._queue.appendleft(structs.replace(unit, progress=batch.progress()))
                return
        else:
            yield from batch.stage2(unit.b1, b2)
            if not (unit.progress or batch.is_spent):
                work = products(unit.family, unit.b1, b2) * weight(batch.curves.bits) * unit.count
                self._work_rate = work / (monotonic() - started)
        self._report_finds(task)
        self._results.append(Finished(unit.id, b2, batch.witnesses(), sorted(batch.void)))

    def _report_finds(self, task: _Task) -> None:
        if not (task.batch and task.unit):
            return
        finds, task.batch.finds = task.batch.finds, {}
        for lane, (stage, divisor) in sorted(finds.items(), key=lambda item: item[1].divisor):
            is_new = task.known % divisor or len(task.reported) < _REPEATS_REPORTED
            if is_new and divisor not in task.reported:
                task.reported.add(divisor)
                task.known = lcm(task.known, divisor)
                self._results.append(Found(task.unit.id, lane, stage, decimal(divisor)))

    def _sift(self, task: _Task) -> Steps[None]:
        """All alike that are queued, so that lanes stay full for longer."""
        kind = self._sifts[0].level, self._sifts[0].curves
        task.sifting = Sifting(self._mill, [u for u in self._sifts if (u.level, u.curves) == kind])
        self._sifts = [unit for unit in self._sifts if (unit.level, unit.curves) != kind]
        started, count = monotonic(), task.sifting.count
        task.due = started + count / (self._number_rate or 1e12)
        results = yield from task.sifting.run()
        self._results += results
        self._number_rate = count / (monotonic() - started)
