"""Keeps a second coordinator out of a database.

The lock is a file of its own: on NFS, locking the database would shut out SQLite's own locks.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import sleep
from typing import IO

from rhomill.host.errors import BadInputError


@contextmanager
def coordinator_lock(database: Path) -> Iterator[None]:
    path = _lock_path(database)
    for pause in (0, 0.1, 0.4):
        sleep(pause)  # `is_locked` holds the lock for an instant
        with path.open("a") as file:
            # No links: the last holder removed this file after we opened it.
            if _try_lock(file, fcntl.LOCK_EX) and os.fstat(file.fileno()).st_nlink:
                try:
                    yield
                finally:
                    path.unlink(missing_ok=True)
                return
    raise BadInputError(
        f"{database} is in use by another coordinator. Stop that one, or choose another --db."
    )


def is_locked(database: Path) -> bool:
    try:
        with _lock_path(database).open() as file:
            return not _try_lock(file, fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def _lock_path(database: Path) -> Path:
    return Path(f"{database.resolve()}.lock")


def _try_lock(file: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
