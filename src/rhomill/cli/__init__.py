"""The command line's entry points."""

import logging
import os
import signal
import sys

from rhomill.host.errors import Exit, RhomillError
from rhomill.host.signals import STOP_SIGNALS
from rhomill.launchers import find_launcher
from rhomill.output import ConsoleHandler, print_error


def main() -> None:
    # NumPy would start a thread for each core, for linear algebra that nothing here does.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logger = logging.getLogger("rhomill")
    logger.addHandler(ConsoleHandler())
    logger.setLevel(logging.INFO)
    # Outside a campaign there is nothing to save, but the status is the same.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: sys.exit(Exit.STOPPED))
    try:
        _dispatch(sys.argv[1:])
    except (RhomillError, OSError) as error:
        print_error(error)
        sys.exit(error.status if isinstance(error, RhomillError) else Exit.FAILED)


def ecm_main() -> None:
    sys.argv.insert(1, "ecm")
    main()


def _dispatch(words: list[str]) -> None:
    """Typer takes longer to load than a single curve or a small number takes to answer."""
    if words[:1] == ["ecm"]:
        from rhomill.ecm.compatible.command import run

        sys.exit(run(words[1:]))
    if words[:1] == ["factor"]:
        from rhomill.ecm.answers import answer_at_once, show

        if answers := answer_at_once([word for word in words[1:] if word != "--json"]):
            if not ((launcher := find_launcher()) and launcher.rank):
                show("--json" in words, answers)
            return
    from rhomill.cli.app import app

    app()
