"""Finds and reads job files."""

import tomllib
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from typing import TypeAlias

import msgspec

from rhomill.host.errors import BadInputError
from rhomill.host.numbers import decode_number
from rhomill.host.rho.job import RhoJob

Job: TypeAlias = RhoJob

MAX_JOB_BYTES = 1 << 20


def builtin_jobs() -> dict[str, Path]:
    return {path.stem: path for path in Path(str(files("rhomill") / "configs")).glob("*/*.toml")}


def find_job(name: str) -> Path:
    """A file of this name if there is one, or else the built-in job, in any letter case."""
    builtins = {key.lower(): path for key, path in builtin_jobs().items()}
    path = Path(name)
    if name.lower() in builtins and not path.is_file():
        return builtins[name.lower()]
    if not name or not path.exists():
        near = [builtins[key].stem for key in get_close_matches(name.lower(), builtins)]
        hint = f"Did you mean {' or '.join(near)}?" if near else "`rhomill jobs` lists them."
        raise BadInputError(f"{name}: no such file or built-in job. {hint}")
    return path


def read_job(path: Path) -> Job:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_JOB_BYTES + 1)
        if len(data) > MAX_JOB_BYTES:
            raise BadInputError(f"a job file has at most {MAX_JOB_BYTES:,} bytes.")
        table = tomllib.loads(data.decode("utf-8-sig"))
        if isinstance(attack := table.get("attack"), str):
            table["attack"] = attack.strip().lower()
        return msgspec.convert(table, Job, dec_hook=decode_number)
    except OSError as error:
        raise BadInputError(f"{error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise BadInputError("this is not UTF-8 text. Save the job as UTF-8.") from error
    except msgspec.ValidationError as error:
        raise BadInputError(f"{error}. See docs/rho.md for the keys.") from error
    except (ValueError, RecursionError) as error:
        raise BadInputError(f"this is not valid TOML: {error}.") from error
