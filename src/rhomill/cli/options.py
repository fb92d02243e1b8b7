"""The arguments that several commands share."""

from math import isnan
from pathlib import Path
from typing import Annotated, TypeAlias

from typer import Argument, BadParameter, Option

CHECKPOINT_SECONDS = 60


def check_seconds(value: float | None) -> float | None:
    if value is not None and (isnan(value) or value <= 0):
        raise BadParameter("give a positive number of seconds.")
    return value


Job: TypeAlias = Annotated[
    str, Argument(metavar="JOB", help="A TOML file, or a name from `rhomill jobs`.")
]
Databases: TypeAlias = Annotated[
    list[Path], Argument(metavar="DB...", help="One or more campaigns' databases.")
]
DatabaseOption: TypeAlias = Annotated[
    Path | None, Option("--db", metavar="FILE", help="The database. By default, JOB's name + .db.")
]
Devices: TypeAlias = Annotated[
    list[str] | None,
    Option(
        "--device",
        metavar="DEVICE",
        help="auto (the default), cpu, cuda, opencl, or a name from `rhomill devices`. Repeatable.",
    ),
]
Threads: TypeAlias = Annotated[
    int | None,
    Option("--threads", metavar="N", min=1, max=4096, help="CPU threads. By default, all cores."),
]
Bundle: TypeAlias = Annotated[
    Path | None,
    Option("--bundle", metavar="DIR", envvar="RHOMILL_BUNDLE", help="Kernels from `prebuild`."),
]
Cipher: TypeAlias = Annotated[
    Path | None,
    Option(
        "--cipher", metavar="FILE", exists=True, dir_okay=False, help="A cube job's own cipher."
    ),
]
TimeLimit: TypeAlias = Annotated[
    float | None,
    Option("--time-limit", metavar="SECONDS", callback=check_seconds, help="Stop after this long."),
]
Checkpoint: TypeAlias = Annotated[
    float,
    Option(
        "--checkpoint",
        metavar="SECONDS",
        callback=check_seconds,
        help="The least time between saves of the work in flight.",
    ),
]
Seed: TypeAlias = Annotated[
    int | None, Option("--seed", metavar="N", help="Fixes the random choices. By default, fresh.")
]
Json: TypeAlias = Annotated[bool, Option("--json", help="Print the result as one line of JSON.")]
