"""The worker loop: join, work, report, checkpoint and leave."""

import socket
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from time import monotonic, sleep

from rhomill.host import messages
from rhomill.host.errors import RhomillError
from rhomill.host.messages import Hello, Order, Reply, Report, Result, Setup, Welcome
from rhomill.workers.engine import Engine
from rhomill.workers.link import RESEND_SECONDS, Link

_POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 600  # long enough for a coordinator to be restarted
_PATIENCE_WHEN_STOPPING = 60
_GREETING_SECONDS = 0.5
_STARVED_SECONDS = 0.02
_CHECKPOINT_BYTES_PER_SECOND = 1 << 20  # a GPU's large checkpoints are spaced out to this rate
_REPORT_BYTES = messages.MAX_MESSAGE_BYTES // 4


class Worker:
    def __init__(
        self, link: Link, number: int, device: str, interrupted: Callable[[], bool]
    ) -> None:
        self._link, self._number, self._interrupted = link, number, interrupted
        self._hello = Hello(number, f"{socket.gethostname()} {device}")
        self._sequence = 0
        self._outbox: deque[Result] = deque()

    def join(self) -> Setup:
        self._link.send(self._hello)
        welcome = self._await_answer()
        assert isinstance(welcome, Welcome)
        return welcome.setup

    @contextmanager
    def keeping_in_touch(self, give_up: Callable[[], None]) -> Iterator[None]:
        """While the caller compiles, keep the lease, and call `give_up` if the campaign ends."""
        done = Event()

        def greet() -> None:
            with suppress(RhomillError):  # the first report will meet the same error
                while not done.wait(_GREETING_SECONDS):
                    answer = self._link.receive(0)
                    if answer and answer.order is not Order.WORK:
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

    def run(self, engine: Engine, checkpoint_seconds: float) -> Order:
        """Work until told to stop, hand everything in, and say how it ended."""
        order, saved_at = Order.WORK, monotonic()
        while not self._interrupted():
            if reply := self._poll(_POLL_SECONDS if engine.starved else 0):
                for unit in reply.units if isinstance(reply, Reply) else []:
                    engine.take(unit)
                if (order := reply.order) is not Order.WORK:
                    break
                if engine.starved and not self._outbox:
                    sleep(_STARVED_SECONDS)
            if self._link.idle:
                self._link.send(self._report(engine))
            interval = engine.checkpoint_bytes / _CHECKPOINT_BYTES_PER_SECOND
            if not self._outbox and monotonic() - saved_at > max(checkpoint_seconds, interval):
                self._outbox += [*engine.pause(), *engine.checkpoint()]
                saved_at = monotonic()
            self._outbox += engine.work()

        self._outbox += engine.pause()
        if order is not Order.DONE:
            self._outbox += engine.checkpoint()
        return self.leave()

    def leave(self) -> Order:
        """Send what is left, and give up the lease."""
        if not self._link.idle:
            self._await_answer()
        while True:
            report = self._report(None)
            self._link.send(report)
            reply = self._await_answer()
            if report.leaving:
                return reply.order

    def _report(self, engine: Engine | None) -> Report:
        results, size = [], 0
        while self._outbox and size < _REPORT_BYTES:
            results.append(self._outbox.popleft())
            size += len(messages.encode(results[-1]))
        self._sequence += 1
        if engine:
            return Report(self._number, self._sequence, results, engine.request())
        return Report(self._number, self._sequence, results, leaving=not self._outbox)

    def _await_answer(self) -> Welcome | Reply:
        while not (answer := self._poll(_POLL_SECONDS)):
            pass
        return answer

    def _poll(self, timeout: float) -> Welcome | Reply | None:
        answer = self._link.receive(timeout)
        patience = _PATIENCE_WHEN_STOPPING if self._interrupted() else _PATIENCE_SECONDS
        if self._link.repeats * RESEND_SECONDS > patience:
            raise RhomillError(
                f"no answer from {self._link.address} for {patience} s. "
                "Is `rhomill serve` running there?"
            )
        return answer
