"""This machine's workers, one process for each device, started again if they crash."""

import logging
import os
import secrets
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Thread, current_thread, main_thread
from time import monotonic

import msgspec
from msgspec import structs

from rhomill.host.errors import RhomillError
from rhomill.host.signals import STOP_SIGNALS
from rhomill.workers.assignment import Assignment, Ending

log = logging.getLogger(__name__)

MOST_CRASHES, _CRASH_SECONDS = 5, 600  # a device is given up at this many within this time
_RESTART_SECONDS = 0.2  # doubled for each crash
_REJOIN_SECONDS = 2


class LocalWorker:
    def __init__(self, assignment: Assignment, crashes: list[float]) -> None:
        self.number, self.crashes = secrets.randbits(63), crashes
        self.assignment = structs.replace(
            assignment, number=self.number, parent=os.getpid(), crashes=len(crashes)
        )
        self._cause = ""
        self._stopped_at: float | None = None
        self._process = subprocess.Popen(
            [sys.executable, "-Pm", "rhomill.workers.process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            process_group=0,  # Ctrl-C is for the parent, which stops its workers in good order
        )
        assert self._process.stdin
        with suppress(BrokenPipeError), self._process.stdin as pipe:
            pipe.write(msgspec.json.encode(self.assignment).decode())
        self._relay = Thread(target=self._relay_messages, daemon=True)
        self._relay.start()

    @property
    def ending(self) -> Ending | None:
        status = self._process.poll()
        if status is None or status in [*Ending]:
            return None if status is None else Ending(status)
        was_asked = self._stopped_at or -status in STOP_SIGNALS
        return Ending.STOPPED if was_asked else Ending.CRASHED

    @property
    def failure(self) -> str:
        self._relay.join(1)
        if not self._cause and (status := self._process.returncode) < 0:
            self._cause = f"killed by a signal: {signal.strsignal(-status)}."
        return f"{self.assignment.name}: {self._cause or 'its worker crashed.'}"

    def stop(self, grace: float) -> None:
        """Ask it to stop. A call over `grace` seconds after the first one kills it."""
        if self._stopped_at is None:
            self._stopped_at = monotonic()
            self.send_signal(signal.SIGTERM)
        elif monotonic() - self._stopped_at > grace:
            self.kill()

    def kill(self, cause: str = "") -> None:
        self._cause = cause
        self.send_signal(signal.SIGKILL)
        self._process.wait()

    def send_signal(self, number: int) -> None:
        if self._process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, number)  # a running compiler too

    def _relay_messages(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                if line.startswith("error: ") or self._cause:
                    self._cause = f"{self._cause}\n{line.removeprefix('error: ')}".strip()
                else:
                    log.info("%s: %s", self.assignment.name, line.rstrip())


@dataclass
class _Restart:
    due: float
    assignment: Assignment
    crashes: list[float]


class Crew:
    """It has an `error` once it has lost its last device, or a named one could not start."""

    def __init__(self, rejoins: bool) -> None:
        self.running: list[LocalWorker] = []
        self.error: RhomillError | None = None
        self._rejoins, self._is_stopping = rejoins, False
        self._restarts: list[_Restart] = []

    def __bool__(self) -> bool:
        return bool(self.running or self._restarts)

    def start(self, assignment: Assignment) -> None:
        self.running.append(LocalWorker(assignment, []))

    def wind_down(self) -> None:
        """No worker is started again from now on."""
        self._is_stopping, self._restarts = True, []

    def give_up_on(self, number: int) -> None:
        for worker in self.running:
            if worker.number == number:
                worker.kill("its worker hung, and was killed.")

    def tend(self) -> list[LocalWorker]:
        """Gives the workers that have ended since the last call."""
        for restart in [restart for restart in self._restarts if restart.due < monotonic()]:
            self._restarts.remove(restart)
            again = structs.replace(restart.assignment, is_rejoining=True)
            self.running.append(LocalWorker(again, restart.crashes))
        ended = [worker for worker in self.running if worker.ending is not None]
        for worker in ended:
            self.running.remove(worker)
            if worker.ending is Ending.CRASHED:
                self._after_crash(worker)
            elif worker.ending in (Ending.UNFIT, Ending.REFUSED):
                self._give_up(worker, worker.failure)
            elif worker.ending is Ending.PAUSED and self._rejoins and not self._is_stopping:
                self._restarts.append(
                    _Restart(monotonic() + _REJOIN_SECONDS, worker.assignment, [])
                )
        return ended

    def _after_crash(self, worker: LocalWorker) -> None:
        now = monotonic()
        crashes = [time for time in [*worker.crashes, now] if now - time < _CRASH_SECONDS]
        if self._is_stopping:
            log.warning("%s", worker.failure)
        elif len(crashes) >= MOST_CRASHES:
            minutes = _CRASH_SECONDS // 60
            cause = f"It has crashed {len(crashes)} times in {minutes} minutes, and is given up."
            self._give_up(worker, f"{worker.failure} {cause}")
        else:
            log.warning("%s It is started again.", worker.failure)
            successor = structs.replace(worker.assignment, predecessor=worker.number)
            due = now + _RESTART_SECONDS * 2 ** (len(crashes) - 1)
            self._restarts.append(_Restart(due, successor, crashes))

    def _give_up(self, worker: LocalWorker, failure: str) -> None:
        is_needed = not self or (
            worker.ending is Ending.UNFIT and worker.assignment.device.required
        )
        if self.error or not is_needed:
            log.warning("%s", failure)
        else:
            self.error = RhomillError(failure)


_crews: list[Crew] = []


def _suspend(*_: object) -> None:
    """Ctrl-Z, which does not reach the workers by itself."""
    workers = [worker for crew in _crews for worker in crew.running]
    for worker in workers:
        worker.send_signal(signal.SIGSTOP)
    signal.raise_signal(signal.SIGSTOP)
    for worker in workers:
        worker.send_signal(signal.SIGCONT)


@contextmanager
def start_crew(assignments: Iterable[Assignment], *, rejoins: bool = False) -> Iterator[Crew]:
    """With `rejoins`, workers wait for a coordinator that was stopped by a signal."""
    _crews.append(crew := Crew(rejoins))
    previous = (
        signal.signal(signal.SIGTSTP, _suspend) if current_thread() is main_thread() else None
    )
    try:
        for assignment in assignments:
            crew.start(assignment)
        yield crew
    finally:
        if previous is not None:
            signal.signal(signal.SIGTSTP, previous)
        _crews.remove(crew)
        for worker in crew.running:
            worker.kill()
