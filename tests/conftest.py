import os
import signal
import subprocess

import pytest
from hypothesis import settings

from tests.commands import COMMAND

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("quick")
# A shell starts a background job with Ctrl-C ignored, and the tests' children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    """Each kernel is compiled once for the whole suite, and nothing goes into the user's home."""
    folder = tmp_path_factory.getbasetemp()
    shared = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    os.environ["XDG_CACHE_HOME"] = str(shared / "cache")
    os.environ["XDG_STATE_HOME"] = str(folder / "state")
    for name in ("RHOMILL_CACHE", "RHOMILL_BUNDLE", "RHOMILL_SPOOL", "FORCE_COLOR"):
        os.environ.pop(name, None)
    # With this, each of the suite's hundreds of commands would compile the source again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def start():
    """Starts rhomill in the background, and kills whatever a test leaves running."""
    processes = []

    def start(*arguments, command=COMMAND):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        processes.append(subprocess.Popen([*command, *map(str, arguments)], text=True, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()
        process.stdin.close()
        process.stdout.close()
        process.stderr.close()
