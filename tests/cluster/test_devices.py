"""Why a device cannot be used, and the CUDA device over a mock driver."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock, Mock

import pytest

from rhomill.host import installing
from rhomill.host.errors import BadInputError, RhomillError
from rhomill.launchers import Launcher
from rhomill.ranks import Ranks
from rhomill.workers.devices import nvidia, opencl
from rhomill.workers.devices.choice import describe
from rhomill.workers.devices.compilers import compiler_for
from tests.commands import require_device, require_nvrtc, require_program

CUDA_12, CUDA_13 = r"install .*cuda-core\[cu12\]", r"install .*cuda-core\[cu13\]"


@pytest.fixture
def driver(monkeypatch):
    def install(version=13000, status=0):
        def get_version(reference):
            reference._obj.value = version

        library = SimpleNamespace(cuInit=lambda _: status, cuDriverGetVersion=get_version)
        monkeypatch.setattr(nvidia, "_driver", lambda: library)

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return install


@pytest.mark.parametrize(
    ("state", "said"),
    [
        ({"status": 100}, "shows no GPU.*--gpus=1"),
        ({"status": 34}, "stub.*LD_LIBRARY_PATH"),
        ({"status": 803}, "Reboot"),
        ({"status": 999}, "error 999.*nvidia-smi"),
        ({"version": 11080}, "CUDA 11.8.*driver 525"),
        ({"version": 12040}, f"not installed.*{CUDA_12}"),
        ({"version": 13000}, f"not installed.*{CUDA_13}"),
        ({"version": 14000}, f"not installed.*{CUDA_13}"),
    ],
)
def test_cuda_names_what_is_wrong_and_the_remedy(driver, monkeypatch, state, said):
    driver(**state)
    monkeypatch.setitem(sys.modules, "cuda.core", None)
    with pytest.raises(BadInputError, match=said):
        describe("cuda")


def test_no_driver_is_named(monkeypatch):
    monkeypatch.setattr("ctypes.CDLL", Mock(side_effect=OSError))
    with pytest.raises(BadInputError, match=r"no NVIDIA driver.*ubuntu-drivers install"):
        describe("cuda")


def test_hidden_gpus_are_named(driver, monkeypatch):
    driver(status=100)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(BadInputError, match="unset CUDA_VISIBLE_DEVICES"):
        describe("cuda")


def test_driver_that_is_older_than_the_packages_gets_older_packages(driver, monkeypatch):
    require_nvrtc()
    driver(version=12040)
    monkeypatch.setattr("cuda.bindings.__version__", "13.1.0")
    with pytest.raises(BadInputError, match=f"CUDA 12.4.*are for 13.*{CUDA_12}"):
        describe("cuda")


def test_cuda_core_without_its_errors_is_too_old(driver, monkeypatch):
    require_nvrtc()
    driver()
    monkeypatch.delattr("cuda.core.CUDAError")
    with pytest.raises(BadInputError, match=f"too old.*{CUDA_13}"):
        describe("cuda")


def test_gpu_that_nvrtc_has_dropped_gets_the_older_nvrtc(monkeypatch):
    require_nvrtc()
    monkeypatch.setattr("rhomill.workers.devices.choice.list_cuda", lambda: [("V100", "sm_70")])
    monkeypatch.setattr("cuda.bindings.nvrtc.nvrtcGetSupportedArchs", lambda: (0, [75, 90]))
    assert "cuda-core[cu12]" in describe("cuda")["cuda:0"]
    with pytest.raises(BadInputError, match=f"{CUDA_13}.*--upgrade"):
        compiler_for("sm_120").compile("")


@pytest.mark.parametrize(("manager", "said"), [("apt", "apt install g++"), ("dnf", "gcc-c++")])
def test_missing_compiler_gets_this_systems_command(monkeypatch, manager, said):
    Path(manager).touch(mode=0o700)
    monkeypatch.setenv("PATH", str(Path.cwd()))
    monkeypatch.delenv("CXX", raising=False)
    assert said in next(iter(describe("cpu").values()))
    with pytest.raises(RhomillError, match="sudo"):
        compiler_for("plain").version()


@pytest.mark.parametrize("has_pip", [True, False])
def test_extra_is_installed_into_this_very_python(monkeypatch, has_pip):
    monkeypatch.setattr(installing, "find_spec", lambda _: has_pip)
    *command, package = shlex.split(installing.extra_command("mpi"))
    assert (sys.executable in command, command[0] == "uv") == (True, not has_pip)
    assert package.startswith("mpi4py>=")
    assert "cu12" not in installing.extra_command("cuda")


def test_missing_extras_are_named_with_their_packages(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyopencl", None)
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    with pytest.raises(BadInputError, match=r"install .*pyopencl"):
        describe("opencl")
    with pytest.raises(BadInputError, match=r"install .*mpi4py"):
        Ranks(Launcher("mpirun", 2, 0))


def test_mpi4py_without_a_library_is_told_apart(monkeypatch):
    class Unloadable:
        def __getattr__(self, name):
            raise RuntimeError("cannot load MPI library\nlibmpi.so: no such file")

    monkeypatch.setitem(sys.modules, "mpi4py", Unloadable())
    with pytest.raises(BadInputError, match="module load openmpi"):
        Ranks(Launcher("mpirun", 2, 0))


def test_opencl_says_what_it_lacks_and_passes_over_a_broken_platform(monkeypatch):
    cl = Mock(Error=LookupError)
    monkeypatch.setitem(sys.modules, "pyopencl", cl)
    cl.get_platforms.side_effect = LookupError
    with pytest.raises(BadInputError, match=r"no OpenCL platform is installed.*sudo"):
        describe("opencl")
    broken = SimpleNamespace(name="Broken", get_devices=Mock(side_effect=LookupError))
    cl.get_platforms = lambda: [broken]
    with pytest.raises(BadInputError, match=r"\(Broken\) shows a device.*usermod"):
        describe("opencl")
    cl.get_platforms = lambda: [broken, Mock(get_devices=lambda: [SimpleNamespace(name="Card ")])]
    assert describe("opencl") == {"opencl:0": "Card"}


@pytest.mark.parametrize(("most", "group"), [(1024, 256), (192, 128), (48, 32)])
def test_opencl_keeps_to_the_group_that_the_kernel_allows(most, group):
    require_device("opencl:0")
    kernel = MagicMock(get_work_group_info=lambda *_: most)
    opencl.OpenclDevice(0).launch({"walk": kernel}, "walk", 512, block=256)
    assert kernel.call_args.args[1:] == ((512,), (group,))


SESSION = """
import json, os, numpy as np
from rhomill.host.errors import RhomillError
from rhomill.ranks import _identity
from rhomill.workers.devices.choice import Choice, automatic

def failure(action):
    try:
        with Choice("cuda:0").opened() as device:
            action(device)
    except RhomillError as error:
        return str(error)

with Choice("cuda:0").opened() as device:
    source = device.target.source("KERNEL void scale(u64 *w, u32 a, u64 b) { *w = *w * a + b; }")
    program, words = device.load(source), np.arange(65, dtype=np.uint64)
    buffer = device.upload(words)
    device.launch(program, "scale", 33, buffer, np.uint32(2**32 - 1), np.uint64(2**63))
    device.read(buffer, words[:0])
    device.read(buffer, words)
    device.joules()
full = failure(lambda device: device.allocate(1 << 40))
os.environ["MOCK_LOAD"] = "200"
refused = failure(lambda device: device.load(source))
cards = [_identity(name) for name in automatic() if name.startswith("cuda")]
print(json.dumps([device.threads, words.tolist(), full, refused, cards]))
"""


def test_cuda_device_compiles_copies_and_launches_through_the_real_cuda_core():
    require_nvrtc()
    source, flags = Path(__file__).with_name("mock_cuda.cpp"), ["-shared", "-fPIC", "-ldl"]
    subprocess.run([require_program("c++"), source, *flags, "-o", "libcuda.so.1"], check=True)
    env = os.environ | {"LD_LIBRARY_PATH": str(Path.cwd())}
    output = subprocess.check_output([sys.executable, "-c", SESSION], env=env)
    threads, words, full, refused, cards = json.loads(output)
    assert threads == 132 * 4 * 32
    assert words == [i * (2**32 - 1) + 2**63 for i in range(64)] + [64]
    assert "unable to allocate" in full
    assert "cannot load" in refused
    assert len({*cards}) == 2


@pytest.mark.parametrize("name", ["SIGUSR1", "SIGUSR2", "SIGTERM", "SIGINT"])
def test_opencl_driver_does_not_keep_a_signal_that_stops_a_job(name):
    require_device("opencl")
    script = f"""if True:
        import signal
        from rhomill.stopping import stop_requests
        from rhomill.workers.devices.opencl import OpenclDevice
        with stop_requests(None) as should_stop:
            OpenclDevice(0).load("kernel void nothing() {{}}")
            signal.raise_signal(signal.{name})
            print(should_stop())
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True\n"
