"""One worker as a process of its own, so that a device's driver can take down nothing else."""

import gc
import logging
import os
import signal
import sys
from contextlib import closing, suppress
from itertools import count
from threading import Thread, main_thread
from time import sleep

import msgspec

from rhomill.host.errors import BadInputError, RhomillError
from rhomill.host.messages import Order
from rhomill.host.signals import STOP_SIGNALS
from rhomill.workers.assignment import Assignment, Ending
from rhomill.workers.engine import SelfTestError
from rhomill.workers.engines import open_engine, open_referee
from rhomill.workers.link import Link, RefusedError
from rhomill.workers.loop import SilenceError, Worker

_TICK_SECONDS = 0.5  # counted, since unlike a clock they stand still under Ctrl-Z
_ORPHAN_SECONDS = 30
_HUNG_TICKS = 1800
_ENDINGS = {Order.DONE: Ending.DONE, Order.PAUSE: Ending.PAUSED}


class Process:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment, self._signals = assignment, 0
        self._worker: Worker | None = None
        self.has_engine = False
        for number in STOP_SIGNALS:
            signal.signal(number, self._handle)
        Thread(target=self._watch, daemon=True).start()

    def work(self) -> Order:
        choice = self._assignment.device
        opener = open_referee if self._assignment.is_referee else open_engine
        with choice.opened() as device, closing(Link(self._assignment.ticket)) as link:
            worker = self._worker = Worker(link, self._assignment, lambda: bool(self._signals))
            setup, engine = worker.join(), None
            try:
                if worker.order is Order.WORK:
                    with worker.keeping_in_touch(_interrupt):
                        engine = opener(setup, device, choice.cipher)
                        self.has_engine = True
            except KeyboardInterrupt:
                pass
            except Exception:
                self._signals += 1
                with suppress(RhomillError):
                    worker.leave()
                raise
            if engine:
                with closing(engine):
                    worker.run(engine)
            worker.leave()
            return worker.order

    def _handle(self, _number: int, _frame: object) -> None:
        self._signals += 1
        if not self.has_engine and self._signals == 1:  # there is nothing to save yet
            raise KeyboardInterrupt

    def _watch(self) -> None:
        """An orphan saves and ends. A worker whose device hangs ends, so that it is restarted."""
        turns, moved = 0, 0
        for tick in count():
            if os.getppid() != self._assignment.parent:
                _interrupt()
                sleep(_ORPHAN_SECONDS)
                break
            if not (self.has_engine and self._worker) or self._worker.turns != turns:
                turns, moved = self._worker.turns if self._worker else 0, tick
            if tick - moved > _HUNG_TICKS:
                print("error: its device hung.", file=sys.stderr, flush=True)
                break
            sleep(_TICK_SECONDS)
        os._exit(Ending.CRASHED)


def _interrupt() -> None:
    signal.pthread_kill(main_thread().ident or 0, signal.SIGTERM)


def main() -> Ending:
    """Standard error goes to the parent, which shows what follows `error:` as the cause."""
    gc.set_threshold(100_000)  # generating a kernel makes many small objects, and no cycles
    logging.basicConfig(format="%(message)s")
    logging.raiseExceptions = False  # an orphan has nobody to read its messages
    logging.getLogger("rhomill").setLevel(logging.INFO)
    # Not as an argument, which every user of the machine could read: it holds a key.
    process = Process(assignment := msgspec.json.decode(sys.stdin.read(), type=Assignment))
    try:
        return _ENDINGS.get(process.work(), Ending.STOPPED)
    except KeyboardInterrupt:
        return Ending.STOPPED
    except (RhomillError, OSError) as error:
        if isinstance(error, SilenceError) and assignment.is_rejoining and not process.has_engine:
            print(f"Stopping: {error}", file=sys.stderr)
            return Ending.STOPPED
        print(f"error: {error}", file=sys.stderr)
        if isinstance(error, RefusedError):
            return Ending.REFUSED if error.is_final else Ending.CRASHED
        is_unfit = isinstance(error, SelfTestError | BadInputError) or not process.has_engine
        return Ending.UNFIT if is_unfit else Ending.CRASHED


if __name__ == "__main__":
    sys.exit(main())
