"""The interface of a device."""

from abc import ABC, abstractmethod
from typing import Any, TypeAlias

from numpy.typing import NDArray

from rhomill.kernels.target import Target

LAUNCH_SECONDS = 0.25  # soon enough for Ctrl-C, and far above the cost of a launch
DESKTOP_LAUNCH_SECONDS = 0.04  # a GPU with a watchdog also has a screen to draw
_GPU_OCCUPANCY = 4

# Handles that only the device which made them understands.
Program: TypeAlias = Any
Buffer: TypeAlias = Any


class Device(ABC):
    """Copies and launches take effect in order. Only `launch` returns before it is done."""

    name: str  # as `--device` takes it
    description: str
    driver: str  # or the C library, for a CPU
    target: Target
    threads: int  # enough to keep it busy
    memory: int  # the bytes that one buffer may take
    launch_seconds = LAUNCH_SECONDS

    @property
    def full_threads(self) -> int:
        """For narrow code, which needs more of a GPU's warps to hide its latency."""
        return self.threads * (_GPU_OCCUPANCY if self.target.in_order else 1)

    @abstractmethod
    def load(self, source: str) -> Program: ...

    @abstractmethod
    def allocate(self, size: int) -> Buffer: ...

    @abstractmethod
    def write(self, buffer: Buffer, array: NDArray[Any]) -> None:
        """Copy a contiguous array to the start of a buffer."""

    @abstractmethod
    def read(self, buffer: Buffer, array: NDArray[Any]) -> None:
        """Fill a contiguous array from the start of a buffer. An empty one just waits."""

    @abstractmethod
    def launch(
        self,
        program: Program,
        kernel: str,
        threads: int,
        *arguments: Any,
        fast_memory: bool = True,
        block: int | None = None,
    ) -> None:
        """Run at least `threads` threads, on buffers and on `np.uint32` and `np.uint64` values.

        Without the target's `fast_memory`, a GPU has room for more of them at once, and a
        `block` may be several of the target's groups.
        """

    def joules(self) -> float | None:
        """A running total, if the driver keeps one."""
        return None

    def upload(self, array: NDArray[Any]) -> Buffer:
        buffer = self.allocate(array.nbytes)
        self.write(buffer, array)
        return buffer
