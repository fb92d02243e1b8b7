"""This machine's workers, one process for each device."""

import logging
import os
import secrets
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Thread
from time import monotonic

import msgspec

from rhomill.host.errors import Exit, RhomillError
from rhomill.workers.assignment import Assignment
from rhomill.workers.devices.choice import Choice

log = logging.getLogger(__name__)


class LocalWorker:
    def __init__(self, device: Choice, address: str, checkpoint_seconds: float) -> None:
        self.device = device
        self.number = secrets.randbits(63)
        self._cause = ""
        self._stopped_at: float | None = None
        self._killed = False
        assignment = Assignment(self.number, address, device, checkpoint_seconds, os.getpid())
        self._process = subprocess.Popen(
            [sys.executable, "-Pm", "rhomill.workers.process", msgspec.json.encode(assignment)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            process_group=0,  # Ctrl-C is for the parent, which stops its workers in good order
        )
        self._relay = Thread(target=self._relay_messages, daemon=True)
        self._relay.start()

    @property
    def status(self) -> int | None:
        return self._process.poll()

    @property
    def failure(self) -> str | None:
        """Why it has ended, if it should not have."""
        if self._killed:
            return f"{self.device.name}: {self._cause}" if self._cause else None
        if self.status in (None, Exit.DONE, Exit.STOPPED, -signal.SIGTERM):
            return None
        self._relay.join(1)
        if self._process.returncode < 0:
            self._cause = f"killed by a signal: {signal.strsignal(-self._process.returncode)}."
        return f"{self.device.name}: {self._cause or 'its worker crashed.'}"

    def stop(self, grace: float) -> None:
        """Ask it to stop. A call over `grace` seconds after the first one kills it."""
        if self._stopped_at is None:
            self._stopped_at = monotonic()
            self.send_signal(signal.SIGTERM)
        elif monotonic() - self._stopped_at > grace:
            self.kill()

    def kill(self, cause: str = "") -> None:
        """Without a cause, this is no failure."""
        self._killed, self._cause = True, cause
        self.send_signal(signal.SIGKILL)
        self._process.wait()

    def send_signal(self, number: int) -> None:
        if self.status is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, number)  # a running compiler too

    def _relay_messages(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                if line.startswith("error: ") or self._cause:
                    self._cause = f"{self._cause}\n{line.removeprefix('error: ')}".strip()
                else:
                    log.info("%s: %s", self.device.name, line.rstrip())


class Crew:
    """The run can do without a device that `auto` found, unless that device was the last."""

    def __init__(self) -> None:
        self.running: list[LocalWorker] = []
        self.error: RhomillError | None = None

    def give_up_on(self, number: int) -> None:
        for worker in self.running:
            if worker.number == number:
                worker.kill("its worker hung, and was killed.")

    def suspend(self, *_: object) -> None:
        """Ctrl-Z, which does not reach the workers by itself."""
        for worker in self.running:
            worker.send_signal(signal.SIGSTOP)
        signal.raise_signal(signal.SIGSTOP)
        for worker in self.running:
            worker.send_signal(signal.SIGCONT)

    def reap(self) -> list[LocalWorker]:
        """The workers that have ended since the last call."""
        ended = [worker for worker in self.running if worker.status is not None]
        for worker in ended:
            self.running.remove(worker)
            if failure := worker.failure:
                if self.error or (self.running and not worker.device.required):
                    log.warning("%s", failure)
                else:
                    self.error = RhomillError(failure)
        return ended


@contextmanager
def start_crew(devices: Sequence[Choice], address: str, checkpoint: float) -> Iterator[Crew]:
    crew = Crew()
    previous = signal.signal(signal.SIGTSTP, crew.suspend)
    try:
        for device in devices:
            crew.running.append(LocalWorker(device, address, checkpoint))
        yield crew
    finally:
        signal.signal(signal.SIGTSTP, previous)
        for worker in crew.running:
            worker.kill()
