"""OpenCL devices, through PyOpenCL. Their drivers compile and cache the kernels."""

import warnings
from contextlib import suppress
from types import ModuleType
from typing import Any

from numpy.typing import NDArray

from rhomill.host.errors import BadInputError, RhomillError
from rhomill.host.installing import extra_command, system_command
from rhomill.host.signals import take_back_sigusr1
from rhomill.kernels.target import OPENCL_CPU, OPENCL_GPU
from rhomill.workers.devices.device import DESKTOP_LAUNCH_SECONDS, Buffer, Device, Program

_GPU_THREADS_PER_UNIT = 256


def list_opencl() -> list[Any]:
    """The devices of all platforms, in order. The error says why there are none."""
    cl = import_opencl()
    platforms, devices = [], []
    with suppress(cl.Error):  # to have none is an error
        platforms = cl.get_platforms()
    for platform in platforms:
        with suppress(cl.Error):  # one broken driver must not hide the others' devices
            devices += platform.get_devices()
    take_back_sigusr1()
    if platforms and not devices:
        names = ", ".join(platform.name for platform in platforms)
        raise BadInputError(
            f"no OpenCL platform ({names}) shows a device. For an AMD or Intel GPU, run "
            "`sudo usermod -aG render,video $USER` and log in again. Under Slurm, ask for one "
            "with `--gpus=1`."
        )
    if not devices:
        amd = system_command(apt="rocm-opencl-runtime", dnf="rocm-opencl-runtime")
        intel = system_command(apt="intel-opencl-icd", dnf="intel-opencl")
        raise BadInputError(
            f"no OpenCL platform is installed. For an AMD GPU add ROCm's repository and run "
            f"`{amd}`; for Intel's, `{intel}`. NVIDIA's comes with its driver."
        )
    return devices


def is_gpu(device: Any) -> bool:
    return bool(device.type & import_opencl().device_type.GPU)


def import_opencl() -> ModuleType:
    try:
        import pyopencl
    except ImportError as error:
        raise BadInputError(
            f"OpenCL support is not installed. Run `{extra_command('opencl')}`."
        ) from error
    return pyopencl


class OpenclDevice(Device):
    def __init__(self, index: int) -> None:
        self._cl = import_opencl()
        self._device = device = list_opencl()[index]
        self._context = self._cl.Context([device])
        self._queue = self._cl.CommandQueue(self._context)
        self.name = f"opencl:{index}"
        self.description = device.name.strip()
        self.driver = f"{device.platform.name} {device.driver_version}"
        if is_gpu(device):  # OpenCL does not say whether there is a watchdog
            self.launch_seconds = DESKTOP_LAUNCH_SECONDS
        self.target = OPENCL_GPU if is_gpu(device) else OPENCL_CPU
        self.threads = device.max_compute_units * (_GPU_THREADS_PER_UNIT if is_gpu(device) else 1)
        self.memory = min(device.max_mem_alloc_size, device.global_mem_size // 2)

    def load(self, source: str) -> Program:
        try:
            with warnings.catch_warnings(action="ignore", category=self._cl.CompilerWarning):
                program = self._cl.Program(self._context, source).build(["-cl-std=CL1.2"])
        except self._cl.Error as error:
            raise RhomillError(f"the OpenCL compiler failed: {str(error)[:2000]}") from error
        return {kernel.function_name: kernel for kernel in program.all_kernels()}

    def allocate(self, size: int) -> Buffer:
        return self._cl.Buffer(self._context, self._cl.mem_flags.READ_WRITE, max(size, 1))

    def write(self, buffer: Buffer, array: NDArray[Any]) -> None:
        if array.size:
            self._cl.enqueue_copy(self._queue, buffer, array)

    def read(self, buffer: Buffer, array: NDArray[Any]) -> None:
        self._queue.finish()
        if array.size:
            self._cl.enqueue_copy(self._queue, array, buffer)

    def launch(
        self,
        program: Program,
        kernel: str,
        threads: int,
        *arguments: Any,
        fast_memory: bool = True,
        block: int | None = None,
    ) -> None:
        # A kernel with many registers takes fewer threads than the device does. A power of two
        # divides the group, so that no thread is added beyond the buffers.
        limit = self._cl.kernel_work_group_info.WORK_GROUP_SIZE
        most = program[kernel].get_work_group_info(limit, self._device)
        group = min(block or self.target.group, 1 << most.bit_length() - 1)
        program[kernel](self._queue, (threads + -threads % group,), (group,), *arguments)
        self._queue.flush()
