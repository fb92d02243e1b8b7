"""The commands, sessions and links in the README and the docs, and the examples."""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import typer.main

from rhomill.benchmark.record import shipped_runs
from rhomill.cli.app import app
from tests.commands import ROOT, require_mpi, rhomill

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These set up a machine, or need a board or a cluster.
NOT_RUN = re.compile(r"^(make|source|sudo|pip|git|cd|openFPGALoader|sbatch) |/dev/tty")
SECONDS = 30  # after which a command is asked to stop
RUN_WHOLE = "rhomill fpga sweep aes-gcm"  # `rank --relative` needs its result


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text())


def commands(page):
    return [line for block in blocks(page, "sh") for line in block.splitlines() if line]


def shell(line, **options):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "HOME": str(Path.cwd()), "N": "(2^89-1)*(2^107-1)"}
    command = ["bash", "-c", line]
    return subprocess.run(command, input="", capture_output=True, text=True, env=env, **options)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_command_has_its_flags(page):
    for line in commands(page):
        words = shlex.split(re.split(r" [<>] ", line)[0], comments=True)
        if "rhomill" not in words or NOT_RUN.match(line):
            continue
        words, command = words[words.index("rhomill") + 1 :], typer.main.get_command(app)
        while words and words[0] in getattr(command, "commands", ()):
            command = command.commands[words.pop(0)]
        if command.name != "ecm":  # whose flags are GMP-ECM's
            flags = {flag for each in command.params for flag in each.opts + each.secondary_opts}
            assert {word for word in words if word.startswith("--")} <= flags, line
            assert not hasattr(command, "commands") or words[0] in flags, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_has_its_target(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_shell_sessions_print_what_they_show():
    sessions = "".join(block for page in PAGES for block in blocks(page, "console"))
    exchanges = re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", sessions)
    assert exchanges
    for line, shown in exchanges:
        assert shell(line, check=True).stdout == shown


def test_python_sessions_print_what_they_show():
    sessions = "\n".join(block for page in PAGES for block in blocks(page, "pycon"))
    test = doctest.DocTestParser().get_doctest(sessions, {}, "the manual", None, None)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted
    assert not failed


@pytest.mark.parametrize(
    ("example", "printed"),
    [
        ("factoring", r"\(59649589127497217, \d+\)\n\(45592577.*\) and a composite of \d+ bits\n"),
        pytest.param("logarithm", r"target = 787514469372 \* base\n", marks=pytest.mark.slow),
        ("cubes", r"(\w{20} sums to ([01]) and should to \2\n){6}"),
    ],
)
def test_example_runs_as_a_script(example, printed):
    command = [sys.executable, ROOT / "examples" / f"{example}.py"]
    assert re.fullmatch(printed, subprocess.check_output(command, text=True))


def test_version_and_completion():
    assert rhomill("--version").stdout == f"rhomill {version('rhomill')}\n"
    Path("ECC2K-1 mine.toml").touch()
    asked = "COMP_WORDS='rhomill rho ECC2K-1' COMP_CWORD=2 _RHOMILL_COMPLETE=complete_bash rhomill"
    offered = shell(asked).stdout.splitlines()
    assert offered == ["ECC2K-1 mine.toml", "ECC2K-108", "ECC2K-130", "ECC2K-163"]


def lay_out_files_for(page):
    """Those that its commands speak of as the reader's own."""
    for job in blocks(page, "toml")[:1]:
        Path("job.toml").write_text(job)
        Path("mine.toml").write_text(job)
    Path("numbers.txt").write_text("91\n2^67-1\n")
    shutil.copy(shipped_runs()["zen4-one-core"], "mine.json")
    for db in ("site.db", "other-site.db") if page.stem == "cluster" else ():
        rhomill("rho", "koblitz-83-a0", "--db", db, "--time-limit", 3, status=3)


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=lambda page: page.stem)
def test_commands_run_in_their_order(page):
    """Each finishes, or saves and stops when it is asked to."""
    lay_out_files_for(page)
    for line in commands(page):
        if NOT_RUN.search(line):
            continue
        local = re.sub(r"(\*|hub\.example\.org):5555", "127.0.0.1:5555", line)
        if local.startswith("mpirun"):
            local = local.replace("mpirun", shlex.join(require_mpi()), 1)
        trapped = shlex.quote(f"trap : USR2; {local}\nexit $?")
        seconds = 0 if line == RUN_WHOLE else SECONDS
        done = shell(f"timeout --preserve-status --signal USR2 {seconds} bash -c {trapped}")
        statuses = (6, 14) if "rhomill ecm" in line else (0, 3)  # GMP-ECM's, for a factor
        assert done.returncode in statuses, f"{line}\n{done.stderr}"
        assert "Traceback" not in done.stderr
