"""Files for charts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from rhomill.host.errors import BadInputError, RhomillError

_FORMATS = ("png", "svg", "pdf")


def check_figure(path: Path) -> None:
    """Before the work, and not after it."""
    if path.suffix.lower()[1:] not in _FORMATS:
        raise BadInputError(f"{path}: a plot's name ends in .{', .'.join(_FORMATS)}.")
    if not path.parent.is_dir():
        raise BadInputError(f"{path}: its folder does not exist.")


@contextmanager
def drawing(path: Path, width: float, height: float) -> Iterator[Figure]:
    with rc_context({"text.parse_math": False}):  # names are users' text
        yield (figure := Figure(figsize=(width, height), layout="constrained"))
        try:
            figure.savefig(path, dpi=150)
        except OSError as error:
            raise RhomillError(f"cannot write {path}: {error.strerror}.") from error
