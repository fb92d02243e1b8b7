"""Reads numbers or residues, and runs them on one device."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import TextIO

from rhomill.ecm.compatible.curves import Curves
from rhomill.ecm.compatible.flags import USAGE, Flags, read_flags
from rhomill.ecm.compatible.report import ERROR, NOTHING, Report
from rhomill.ecm.reader import bounded_lines, open_text
from rhomill.host.ecm.expressions import MAX_LENGTH, evaluate, shorten
from rhomill.host.ecm.savefile import Residue, read_residue
from rhomill.host.errors import BadInputError, RhomillError, naming
from rhomill.host.signals import STOP_SIGNALS
from rhomill.output import print_error
from rhomill.workers.devices.choice import Choice, automatic, choose
from rhomill.workers.devices.device import Device
from rhomill.workers.ecm.second_stage import SecondStage, outside_cores
from rhomill.workers.ecm.selftest import open_mill

_INTERRUPTED = 143  # GMP-ECM's status. Our own would read as a find


def run(arguments: list[str]) -> int:
    if {"-h", "--help"} & set(arguments):
        print(USAGE)
        return NOTHING
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: sys.exit(_INTERRUPTED))
    try:
        return _run(read_flags(arguments))
    except (RhomillError, OSError) as error:
        sys.stdout.flush()
        print_error(error)
        return ERROR


def _run(flags: Flags) -> int:
    devices, status = _devices(flags), NOTHING
    residues = _residues(flags.resume) if flags.resume else []
    reports = () if flags.resume else _reports(flags, open_text(flags.source))
    if flags.verbosity:
        names = ", ".join(choice.name for choice in devices)
        print(f"rhomill {version('rhomill')} [{names}] [ECM]")
    if flags.db:
        from rhomill.ecm.compatible.campaign import run_campaign

        listed = list(reports)
        return run_campaign(flags, listed, devices) if listed else NOTHING
    with devices[0].opened() as device, _save_file(flags) as save:
        if isinstance(device, Device) and flags.megabytes:
            device.memory = min(device.memory, flags.megabytes << 20)
        mill = open_mill(device)
        curves = Curves(
            flags, mill, SecondStage(mill, outside_cores(device), flags.megabytes), save
        )
        for report in reports:
            curves.run(report)
            status = report.close() or status
            sys.stdout.flush()
        for n, same_n in groupby(residues, lambda residue: residue.n):
            group = list(same_n)
            report = Report(n, group[0].text, flags.verbosity, flags.one)
            for _, alike in groupby(group, lambda residue: (residue.family, residue.b1)):
                curves.resume(report, list(alike))
            status = report.close() or status
    return status


def _devices(flags: Flags) -> list[Choice]:
    names = flags.devices or ["cpu"]
    if flags.gpu:
        names = [name for name in automatic() if not name.startswith("cpu")]
        if not names:
            raise BadInputError("-gpu: there is no usable GPU. `rhomill devices` says why.")
        names = names if flags.db else names[:1]
    devices = choose(names, flags.threads, flags.bundle)
    if len(devices) > 1 and not flags.db:
        raise BadInputError("several devices make a campaign, which needs --db.")
    return devices


def _reports(flags: Flags, file: TextIO) -> Iterator[Report]:
    for number, line in enumerate(bounded_lines(file), 1):
        texts = [] if line.startswith("#") else line.partition("//")[0].split(";")
        for text in filter(str.strip, texts):
            with naming(f"line {number}"):
                if (n := int(evaluate(text, as_gmp_ecm=True))) < 1:
                    raise BadInputError(f"{shorten(text)} is not positive.")
            yield Report(n, text, flags.verbosity, flags.one)


def _residues(path: Path) -> list[Residue]:
    """All of them first, so that a damaged file is refused before any work."""
    residues, file = [], open_text(None if str(path) == "-" else path)
    for number, line in enumerate(bounded_lines(file, 2 * MAX_LENGTH), 1):
        if line and not line.startswith("#"):
            with naming(f"{path}, line {number}"):
                residues.append(read_residue(line))
    return residues


@contextmanager
def _save_file(flags: Flags) -> Iterator[TextIO | None]:
    """If the run fails before it has saved anything, a new file goes, so as not to bar the next."""
    if not flags.save:
        yield None
        return
    try:
        file = flags.save.open("a" if flags.appends else "x", encoding="utf-8")
    except FileExistsError:
        raise BadInputError(f"{flags.save} exists, and is kept. Use -savea to add to it.") from None
    if file.seekable() and file.tell():
        with flags.save.open("rb") as old:
            old.seek(-1, 2)
            file.write("\n" * (old.read() != b"\n"))
    with file:
        try:
            yield file
        except BaseException:
            if not flags.appends and not file.tell():
                flags.save.unlink()
            raise
