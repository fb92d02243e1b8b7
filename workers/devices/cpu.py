"""The CPU as a device: a shared library, called from a pool of threads."""

import ctypes
import os
import platform
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rhomill.kernels import native
from rhomill.workers.devices.cache import find_binary
from rhomill.workers.devices.compilers import CPU_VARIANTS, Compiler
from rhomill.workers.devices.device import Buffer, Device, Program

_ALIGNMENT = 64


def runnable_variants() -> list[str]:
    features = [None, *native.cpu_features()]
    return [name for name, (needs, _) in CPU_VARIANTS.items() if needs in features]


def usable_cores() -> int:
    """The cores that this process may use: under Slurm or taskset, fewer than the machine's."""
    return len(os.sched_getaffinity(0))


def _model() -> str:
    """With its family and model numbers, since virtual machines give vague names."""
    lines = Path("/proc/cpuinfo").read_text().partition("\n\n")[0].splitlines()
    fields = {name.strip(): value.strip() for name, _, value in (n.partition(":") for n in lines)}
    numbers = "/".join(
        fields[name] for name in ("cpu family", "model", "CPU part") if name in fields
    )
    return f"{fields.get('model name', platform.machine())} {numbers}"


class CpuDevice(Device):
    def __init__(self, name: str, compiler: Compiler, threads: int, bundle: Path | None) -> None:
        self.name = name
        self.description = f"{_model()}, {threads} thread{'s' * (threads > 1)}"
        self.driver = " ".join(platform.libc_ver())
        self.target = compiler.target
        self.threads = threads
        self.memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 4
        self._compiler, self._bundle = compiler, bundle
        self._pool = ThreadPoolExecutor(threads)
        self._running: list[Future[None]] = []

    def load(self, source: str) -> Program:
        return ctypes.CDLL(str(find_binary(self._compiler, source, self._bundle)))

    def load_installed(self, name: str) -> Program:
        """A kernel that was built with the package, since it does not depend on the job."""
        return ctypes.CDLL(str(Path(native.__file__).with_name("built") / f"{name}.so"))

    def allocate(self, size: int) -> Buffer:
        space = np.zeros(size + _ALIGNMENT, np.uint8)
        return space[-space.ctypes.data % _ALIGNMENT :][:size]

    def write(self, buffer: Buffer, array: NDArray[Any]) -> None:
        self._wait()
        buffer[: array.nbytes] = array.reshape(-1).view(np.uint8)

    def read(self, buffer: Buffer, array: NDArray[Any]) -> None:
        self._wait()
        array.reshape(-1).view(np.uint8)[:] = buffer[: array.nbytes]

    def launch(
        self,
        program: Program,
        kernel: str,
        threads: int,
        *arguments: Any,
        fast_memory: bool = True,
        block: int | None = None,
    ) -> None:
        self._wait()
        function = getattr(program, kernel)
        values = [
            a.ctypes.data_as(ctypes.c_void_p)  # this keeps the buffer alive
            if isinstance(a, np.ndarray)
            else np.ctypeslib.as_ctypes_type(a.dtype)(int(a))
            for a in arguments
        ]

        def run(index: int) -> None:
            program.set_thread_index(index)
            function(*values)

        self._running = [self._pool.submit(run, index) for index in range(threads)]

    def joules(self) -> float | None:
        """Of all packages, by RAPL, which most systems let only root read."""
        counters = Path("/sys/class/powercap").glob("intel-rapl:?/energy_uj")
        with suppress(OSError):
            return sum(int(path.read_text()) for path in counters) / 1e6 or None
        return None

    def _wait(self) -> None:
        while self._running:
            self._running.pop().result()
