"""The compilers that turn a kernel's source into a binary, with or without the device present."""

import os
import platform
import re
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, TextIO

from rhomill.host.errors import BadInputError, RhomillError
from rhomill.kernels import target as targets
from rhomill.kernels.target import Target, flags_in


@dataclass(frozen=True)
class Compiler(ABC):
    suffix: ClassVar[str]
    architecture: str
    target: Target
    flags: tuple[str, ...]

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def compile(self, source: str) -> bytes: ...

    def has_clmad(self) -> bool:
        return False


class CxxCompiler(Compiler):
    suffix = ".so"

    def version(self) -> str:
        return self._run("--version")

    def compile(self, source: str) -> bytes:
        with TemporaryDirectory(prefix="rhomill-") as folder:
            text, binary = Path(folder, "kernel.cpp"), Path(folder, "kernel.so")
            text.write_text(source, encoding="utf-8")
            self._run(*self.flags, *flags_in(source), str(text), "-o", str(binary))
            return binary.read_bytes()

    def _run(self, *arguments: str) -> str:
        command = [*(os.environ.get("CXX", "").split() or ["c++"]), *arguments]
        try:
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        except OSError as error:
            raise RhomillError(
                f"cannot run the C++ compiler {command[0]}: {error.strerror}. Install one, name "
                "it in CXX, or pass --bundle with kernels from `rhomill prebuild`."
            ) from error
        if done.returncode:
            raise RhomillError(f"{command[0]} failed: {done.stderr[-2000:].strip()}")
        return done.stdout


class NvrtcCompiler(Compiler):
    """Makes cubins, since an older driver cannot compile a newer NVRTC's PTX."""

    suffix = ".cubin"

    def version(self) -> str:
        import_cuda()
        from cuda.bindings import nvrtc

        try:
            return "NVRTC " + ".".join(map(str, nvrtc.nvrtcVersion()[1:]))
        except RuntimeError as error:
            raise RhomillError(
                "NVRTC is missing. Install rhomill's `cuda` extra, or pass --bundle with "
                "kernels from `rhomill prebuild`."
            ) from error

    def has_clmad(self) -> bool:
        version = [*map(int, self.version().split()[-1].split("."))]
        return version >= [13, 3] and int(self.architecture.removeprefix("sm_")) >= 80

    def compile(self, source: str, log: TextIO | None = None) -> bytes:
        cuda = import_cuda()
        from cuda.bindings import nvrtc

        known = [f"sm_{number}" for number in nvrtc.nvrtcGetSupportedArchs()[1]]
        if self.architecture not in known:
            raise BadInputError(
                f"{self.version()} compiles for {', '.join(known)}, and not {self.architecture}. "
                "Older GPUs need the `cuda12` extra, and newer ones an upgrade."
            )
        options = cuda.ProgramOptions(arch=self.architecture, ptxas_options=list(self.flags))
        try:
            return bytes(cuda.Program(source, "c++", options).compile("cubin", logs=log).code)
        except cuda.NVRTCError as error:
            raise RhomillError(f"{self.version()} failed: {error}") from error


def import_cuda() -> Any:
    try:
        import cuda.core
    except ImportError as error:
        raise BadInputError(
            "CUDA support is not installed. Run `pip install '.[cuda]'` in rhomill's folder."
        ) from error
    return cuda.core


_ROOMY_GPUS = ("sm_90", "sm_100", "sm_103")  # 228 KiB of shared memory a multiprocessor
_CXX_FLAGS = ("-std=c++17", "-O2", "-fno-strict-aliasing", "-shared", "-fPIC")
# By the name that users give, fastest first: the CPU feature that each needs, and its compiler.
CPU_VARIANTS: dict[str, tuple[str | None, CxxCompiler]] = {
    "avx512": ("avx512f", CxxCompiler("avx512", targets.AVX512, (*_CXX_FLAGS, "-mavx512f"))),
    "avx2": ("avx2", CxxCompiler("avx2", targets.AVX2, (*_CXX_FLAGS, "-mavx2"))),
    "plain": (None, CxxCompiler(f"plain-{platform.machine()}", targets.PLAIN, _CXX_FLAGS)),
}


def compiler_for(architecture: str) -> Compiler:
    if architecture in CPU_VARIANTS:
        return CPU_VARIANTS[architecture][1]
    if re.fullmatch(r"sm_[0-9]{2,3}", architecture):
        roomy = architecture in _ROOMY_GPUS
        return NvrtcCompiler(architecture, targets.CUDA if roomy else targets.CUDA_SMALL, ("-v",))
    raise BadInputError(
        f"unknown architecture {architecture}. Use {', '.join(CPU_VARIANTS)}, or one like sm_90."
    )
