"""One worker as a process of its own, so that a device's driver can take down nothing else."""

import gc
import logging
import os
import signal
import sys
from contextlib import closing, suppress
from threading import Thread, main_thread
from time import sleep

import msgspec

from rhomill.host.errors import Exit, RhomillError
from rhomill.host.messages import Order
from rhomill.workers.assignment import Assignment
from rhomill.workers.engine import Engine
from rhomill.workers.engines import open_engine
from rhomill.workers.link import Link
from rhomill.workers.loop import Worker

_ORPHAN_SECONDS = 10


def work(assignment: Assignment) -> Order:
    signals: list[int] = []
    engine: Engine | None = None

    def handle(number: int, _frame: object) -> None:
        signals.append(number)
        if engine is None and len(signals) == 1:  # there is nothing to save yet
            raise KeyboardInterrupt

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, handle)
    Thread(target=_end_with_parent, args=[assignment.parent], daemon=True).start()
    with assignment.device.opened() as device, closing(Link(assignment.address)) as link:
        worker = Worker(link, assignment.number, assignment.device.name, lambda: bool(signals))
        setup = worker.join()
        try:
            with worker.keeping_in_touch(_interrupt):
                engine = open_engine(setup, device, assignment.device.cipher)
        except KeyboardInterrupt:
            return worker.leave()
        except Exception:
            with suppress(RhomillError):
                worker.leave()
            raise
        with closing(engine):
            return worker.run(engine, assignment.checkpoint_seconds)


def _interrupt() -> None:
    signal.pthread_kill(main_thread().ident or 0, signal.SIGTERM)


def _end_with_parent(parent: int) -> None:
    """An orphan saves if its coordinator answers soon, and never outstays that."""
    while os.getppid() == parent:
        sleep(0.5)
    _interrupt()
    sleep(_ORPHAN_SECONDS)
    os._exit(Exit.FAILED)


def main() -> int:
    """Standard error goes to the parent, which shows what follows `error:` as the cause."""
    gc.set_threshold(100_000)  # generating a kernel makes many small objects, and no cycles
    logging.basicConfig(format="%(message)s")
    logging.getLogger("rhomill").setLevel(logging.INFO)
    try:
        order = work(msgspec.json.decode(sys.argv[1], type=Assignment))
        return Exit.DONE if order is Order.DONE else Exit.STOPPED
    except KeyboardInterrupt:
        return Exit.STOPPED
    except (RhomillError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return Exit.FAILED


if __name__ == "__main__":
    sys.exit(main())
