"""NVIDIA GPUs, through cuda-core."""

import ctypes
from contextlib import suppress
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from rhomill.host.errors import BadInputError, RhomillError
from rhomill.workers.devices.cache import find_binary
from rhomill.workers.devices.compilers import compiler_for, import_cuda
from rhomill.workers.devices.device import DESKTOP_LAUNCH_SECONDS, Buffer, Device, Program

# One for each of a multiprocessor's schedulers: bitsliced code has parallelism enough within a
# thread, and shared memory has no room for more.
_WARPS_A_MULTIPROCESSOR = 4


def list_cuda() -> list[str]:
    """The GPUs' names, in order. The error says why there are none."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise BadInputError("no NVIDIA driver was found (libcuda.so.1).") from error
    cuda = import_cuda()
    try:
        names = [gpu.name for gpu in cuda.Device.get_all_devices()]
    except (cuda.CUDAError, RuntimeError) as error:
        raise BadInputError(f"the NVIDIA driver is not usable: {error}") from error
    if not names:
        raise BadInputError("the NVIDIA driver shows no GPU. Check CUDA_VISIBLE_DEVICES.")
    return names


class CudaDevice(Device):
    def __init__(self, index: int, bundle: Path | None) -> None:
        self._cuda = import_cuda()
        from cuda.bindings import driver

        self._driver = driver
        self._gpu = self._cuda.Device(index)
        self._gpu.set_current()
        self._stream = self._gpu.create_stream()
        self._compiler, self._bundle = compiler_for(f"sm_{self._gpu.arch}"), bundle
        self.name = f"cuda:{index}"
        self.description = self._gpu.name
        [version] = self._checked(*driver.cuDriverGetVersion())
        self.driver = f"CUDA {version // 1000}.{version % 1000 // 10}"
        if self._gpu.properties.kernel_exec_timeout:
            self.launch_seconds = DESKTOP_LAUNCH_SECONDS
        self.target = self._compiler.target
        self.threads = (
            self._gpu.properties.multiprocessor_count * _WARPS_A_MULTIPROCESSOR * self.target.group
        )
        self.memory = self._checked(*driver.cuMemGetInfo())[0] // 2

    def load(self, source: str) -> Program:
        binary = find_binary(self._compiler, source, self._bundle)
        return self._cuda.ObjectCode.from_cubin(binary.read_bytes())

    def allocate(self, size: int) -> Buffer:
        return self._gpu.allocate(size, stream=self._stream)

    def write(self, buffer: Buffer, array: NDArray[Any]) -> None:
        self._copy(int(buffer.handle), array.ctypes.data, array.nbytes)

    def read(self, buffer: Buffer, array: NDArray[Any]) -> None:
        self._copy(array.ctypes.data, int(buffer.handle), array.nbytes)

    def launch(
        self,
        program: Program,
        kernel: str,
        threads: int,
        *arguments: Any,
        fast_memory: bool = True,
        block: int | None = None,
    ) -> None:
        function, block = program.get_kernel(kernel), block or self.target.group
        shared = self.target.buffer_bytes(block, self.target.fast_words * fast_memory)
        # A kernel must ask before it takes more than 48 KiB.
        limit = self._driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        self._checked(
            *self._driver.cuKernelSetAttribute(limit, shared, function.handle, self._gpu.device_id)
        )
        config = self._cuda.LaunchConfig(grid=-(-threads // block), block=block, shmem_size=shared)
        self._cuda.launch(self._stream, config, function, *arguments)

    def joules(self) -> float | None:
        import pynvml

        with suppress(pynvml.NVMLError):
            pynvml.nvmlInit()
            handle = pynvml.nvmlDeviceGetHandleByPciBusId(self._gpu.pci_bus_id)
            return float(pynvml.nvmlDeviceGetTotalEnergyConsumption(handle)) / 1000
        return None

    def _checked(self, status: Any, *values: int) -> tuple[int, ...]:
        if status:
            raise RhomillError(f"the NVIDIA driver reported {status.name}.")
        return values

    def _copy(self, destination: int, source: int, size: int) -> None:
        # A copy would spin on a core while it waited for the launch; this event sleeps.
        self._stream.record(options=self._cuda.EventOptions(blocking_sync=True)).sync()
        if size:
            view = self._cuda.Buffer.from_handle
            view(destination, size).copy_from(view(source, size), stream=self._stream)
            self._stream.sync()
