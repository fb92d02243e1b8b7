"""One worker as a process of its own, so that a device's driver can take down nothing else."""

import gc
import logging
import os
import signal
import sys
from contextlib import closing

import msgspec

from rhomill.host.errors import Exit, RhomillError
from rhomill.host.messages import Order
from rhomill.workers.assignment import Assignment
from rhomill.workers.link import Link
from rhomill.workers.loop import Worker
from rhomill.workers.rho.engine import open_engine


def work(assignment: Assignment) -> Exit:
    signals: list[int] = []

    def interrupted() -> bool:
        return bool(signals) or os.getppid() != assignment.parent

    # Until it holds walks a worker has nothing to save, and a signal simply ends it.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(Exit.STOPPED))
    device = assignment.device.open()
    with closing(Link(assignment.address)) as link:
        worker = Worker(link, assignment.number, interrupted)
        engine = open_engine(worker.join(assignment.device.name), device)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda number, _: signals.append(number))
        order = worker.run(engine, assignment.checkpoint_seconds)
    return Exit.DONE if order is Order.DONE else Exit.STOPPED


def main() -> int:
    """Standard error goes to the parent, which shows what follows `error:` as the cause."""
    gc.set_threshold(100_000)  # generating a kernel makes many small objects, and no cycles
    logging.basicConfig(format="%(message)s")
    logging.getLogger("rhomill").setLevel(logging.INFO)
    try:
        return work(msgspec.json.decode(sys.argv[1], type=Assignment))
    except (RhomillError, OSError, MemoryError) as error:
        print(f"error: {str(error) or 'out of memory'}", file=sys.stderr)
        return Exit.FAILED


if __name__ == "__main__":
    sys.exit(main())
