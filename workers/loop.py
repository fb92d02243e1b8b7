"""The worker loop: join, work, report, checkpoint and leave."""

import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from math import inf
from threading import Event, Thread
from time import monotonic, sleep

from msgspec import structs

from rhomill.host.errors import RhomillError
from rhomill.host.messages import (
    MAX_AUDITS,
    REPORTS_A_SECOND,
    FromWorker,
    Goodbye,
    Hello,
    Order,
    Reply,
    Setup,
    Welcome,
)
from rhomill.workers.assignment import Assignment
from rhomill.workers.engine import Engine
from rhomill.workers.link import Link, RefusedError
from rhomill.workers.outbox import Outbox
from rhomill.workers.spool import Spool, abandoned_spools, campaign_folder, read_report

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_PATIENCE_WHEN_STOPPING = 15
_SPILL_SECONDS = 5  # into a stop, since Slurm kills a job 30 s after it has asked it to end
_GREETING_SECONDS = 0.5
_STARVED_SECONDS, _REFEREE_SECONDS = 0.02, 0.25  # between requests, with nothing to do
# Large checkpoints are spaced out to this rate, which a larger crowd than this shares.
_CHECKPOINT_BYTES_PER_SECOND, _CHECKPOINT_CROWD = 1 << 20, 16


class SilenceError(RhomillError):
    """The coordinator has been waited for long enough."""


class Worker:
    def __init__(self, link: Link, assignment: Assignment, interrupted: Callable[[], bool]) -> None:
        self._link, self._assignment, self._interrupted = link, assignment, interrupted
        name = f"{socket.gethostname()} {assignment.name}"
        self._hello = Hello(assignment.number, name[:300], assignment.crashes)
        self.order, self._crowd = Order.WORK, 1
        self._next_report, self._spill_at = 0.0, inf
        self.turns = 0  # of its loops, which stop if its device hangs

    def join(self) -> Setup:
        """What workers before it could not hand in goes first, so that it may get their walks."""
        welcome = self._ask(self._hello)
        assert isinstance(welcome, Welcome)
        folder = campaign_folder(welcome.spool) / f"{self._hello.worker:016x}"
        self._outbox = Outbox(self._hello.worker, Spool(folder))
        for spool in abandoned_spools(welcome.spool):
            self._deliver(spool)
        if self._assignment.predecessor:
            with suppress(RefusedError):
                self._ask(Goodbye(self._assignment.predecessor))
        return welcome.setup

    @contextmanager
    def keeping_in_touch(self, give_up: Callable[[], None]) -> Iterator[None]:
        """While the caller compiles, keep the lease, and call `give_up` if the campaign ends."""
        done = Event()

        def greet() -> None:
            with suppress(RhomillError):  # the first report will meet the same error
                while not done.wait(_GREETING_SECONDS + self._pause()):
                    self._poll(0)
                    if self.order is not Order.WORK:
                        give_up()
                        return
                    if self._link.idle:
                        self._link.send(self._hello)

        (thread := Thread(target=greet)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def run(self, engine: Engine) -> None:
        """Work until told to stop, or until the coordinator has been away too long."""
        outbox, saved_at, spilled = self._outbox, monotonic(), 0
        try:
            while self.order is Order.WORK and not self._interrupted():
                self._exchange(engine, is_resting := engine.starved or outbox.is_full)
                if self._link.repeats not in (0, spilled):
                    outbox.spill()
                spilled = self._link.repeats
                if self._is_due(engine.checkpoint_bytes, monotonic() - saved_at):
                    outbox.add([*engine.pause(), *engine.checkpoint()])
                    saved_at = monotonic()
                if self.order is Order.WORK and not outbox.is_full:
                    outbox.add(engine.work())
                if is_resting and engine.starved and self._link.idle:
                    sleep(min(_POLL_SECONDS, max(0, self._next_report - monotonic())))
        except SilenceError as error:
            if not self._interrupted():
                log.warning("Stopping: %s", error)
            self.order = Order.SAVE
        outbox.add(engine.pause())
        if self.order is not Order.DONE:
            outbox.add(engine.checkpoint())

    def leave(self) -> None:
        """Send what is left and give up the lease. Failing that, keep it all on disk."""
        outbox, self._spill_at = self._outbox, monotonic() + _SPILL_SECONDS
        try:
            while outbox:
                self._ask(outbox.first())
                outbox.acknowledge()
            self._ask(Goodbye(self._hello.worker))
        except SilenceError:
            if outbox and self.order is not Order.DONE:
                if not outbox.spill():
                    raise
                log.info("The next worker will hand in the results in %s.", outbox.spool.folder)
        finally:
            outbox.spool.close()

    def _exchange(self, engine: Engine, may_wait: bool) -> None:
        outbox = self._outbox
        if isinstance(reply := self._poll(_POLL_SECONDS * may_wait), Reply):
            outbox.acknowledge()
            for unit in reply.units:
                engine.take(unit)
            rest = _REFEREE_SECONDS if self._assignment.is_referee else _STARVED_SECONDS
            self._next_report = monotonic() + max(self._pause(), rest * engine.starved)
        is_time = outbox.has_backlog or monotonic() >= self._next_report
        if self._link.idle and is_time and self.order is Order.WORK:
            request = None if self._assignment.is_referee else engine.request()
            audits = min(engine.audits_wanted, MAX_AUDITS)
            if outbox.has_backlog:  # the coordinator has yet to see what it has done
                request, audits = None, 0
            self._link.send(structs.replace(outbox.first(), request=request, audits=audits))

    def _is_due(self, checkpoint_bytes: int, seconds: float) -> bool:
        rate = _CHECKPOINT_BYTES_PER_SECOND / max(1, self._crowd / _CHECKPOINT_CROWD)
        if seconds <= max(self._assignment.checkpoint_seconds, checkpoint_bytes / rate):
            return False
        return self._outbox.size < max(_CHECKPOINT_BYTES_PER_SECOND, checkpoint_bytes / 2)

    def _deliver(self, spool: Spool) -> None:
        try:
            for path in (paths := spool.paths()):
                self._ask(report := read_report(path))
                path.unlink(missing_ok=True)
                if path is paths[-1]:
                    self._ask(Goodbye(report.worker))
        except SilenceError:
            raise
        except RhomillError as error:
            log.warning("The results in %s are dropped: %s", spool.folder, error)
            spool.remove()

    def _pause(self) -> float:
        return self._crowd / REPORTS_A_SECOND

    def _ask(self, message: FromWorker) -> Welcome | Reply:
        self._link.send(message)
        while not (answer := self._poll(_POLL_SECONDS)):
            pass
        return answer

    def _poll(self, timeout: float) -> Welcome | Reply | None:
        self.turns += 1
        if monotonic() > self._spill_at:
            self._spill_at = inf
            self._outbox.spill()
        if answer := self._link.receive(timeout):
            self._crowd = answer.crowd
            self.order = answer.order if answer.order is not Order.WORK else self.order
            return answer
        patience = self._assignment.patience_seconds or inf
        if self._interrupted() or self.order is not Order.WORK:
            patience = -1 if self._link.is_lost else _PATIENCE_WHEN_STOPPING
        if not self._link.idle and self._link.silence > patience:
            raise SilenceError(
                f"no answer from {self._link.address} for {max(0, patience):.0f} s. "
                "Is its coordinator running?"
            )
        return None
