"""One worker as a process of its own, so that a device's driver can take down nothing else."""

import gc
import logging
import os
import signal
import sys
from contextlib import closing, suppress

import msgspec

from rhomill.host.errors import Exit, RhomillError
from rhomill.host.messages import Order
from rhomill.workers.assignment import Assignment
from rhomill.workers.engine import Engine
from rhomill.workers.link import Link
from rhomill.workers.loop import Worker
from rhomill.workers.rho.engine import open_engine


def work(assignment: Assignment) -> Exit:
    signals: list[int] = []
    engine: Engine | None = None

    def interrupted() -> bool:
        return bool(signals) or os.getppid() != assignment.parent

    def handle(number: int, _frame: object) -> None:
        signals.append(number)
        if engine is None:  # there is nothing to save yet
            sys.exit(Exit.STOPPED)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, handle)
    with assignment.device.opened() as device, closing(Link(assignment.address)) as link:
        worker = Worker(link, assignment.number, interrupted)
        setup = worker.join(assignment.device.name)
        try:
            engine = open_engine(setup, device)
        finally:
            if engine is None:
                with suppress(RhomillError):
                    worker.leave()
        order = worker.run(engine, assignment.checkpoint_seconds)
    return Exit.DONE if order is Order.DONE else Exit.STOPPED


def main() -> int:
    """Standard error goes to the parent, which shows what follows `error:` as the cause."""
    gc.set_threshold(100_000)  # generating a kernel makes many small objects, and no cycles
    logging.basicConfig(format="%(message)s")
    logging.getLogger("rhomill").setLevel(logging.INFO)
    try:
        return work(msgspec.json.decode(sys.argv[1], type=Assignment))
    except (RhomillError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return Exit.FAILED


if __name__ == "__main__":
    sys.exit(main())
