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

_MOUNTS = Path("/proc/self/mountinfo")
# NFS's and Lustre's options that keep locks to one machine, or have none.
_LOCAL_LOCKS = {"nolock", "localflock", "noflock"} | {
    f"local_lock={kind}" for kind in ("all", "flock", "posix")
}


class InUseError(BadInputError):
    """The database has a coordinator."""


def check_locks_are_shared(database: Path) -> None:
    """Otherwise a reader on another node would take a live journal for a crash, and undo it."""
    folder = database.resolve().parent
    if os.environ.get("RHOMILL_ONE_NODE") or not (folder.is_dir() and _MOUNTS.exists()):
        return
    device = folder.stat().st_dev
    for fields in map(str.split, _MOUNTS.read_text(errors="replace").splitlines()):
        options = _LOCAL_LOCKS & {*fields[-1].split(",")}
        if options and fields[2] == f"{os.major(device)}:{os.minor(device)}":
            raise BadInputError(
                f"{database} is on a file system mounted with {min(options)}, whose locks other "
                "nodes do not see. Choose another folder, or set RHOMILL_ONE_NODE=1 if only this "
                "machine will ever open it."
            )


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
    raise InUseError(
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
