"""Runs clang-tidy on the native module, and on the kernels as they are assembled for a CPU."""

import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

import nanobind

from rhomill.rho.bench import logic_source
from rhomill.kernels.rho.source import bitsliced_source
from rhomill.kernels.target import AVX2
from rhomill.rho.run import load_plan


def tidy(path: Path, *flags: str) -> None:
    program = Path(sys.executable).with_name("clang-tidy")
    options = ["--quiet", "--config-file=.clang-tidy"]
    if subprocess.run([program, *options, path, "--", "-std=c++17", *flags]).returncode:
        sys.exit(1)


includes = [f"-isystem{path}" for path in (nanobind.include_dir(), sysconfig.get_path("include"))]
tidy(Path("kernels/native.cpp"), "-Ikernels", *includes)
walk = load_plan("koblitz-23-a0").walk()
with TemporaryDirectory() as folder:
    for source in (bitsliced_source(walk, AVX2).text, logic_source(AVX2)):
        (kernel := Path(folder, "kernel.cpp")).write_text(source, encoding="utf-8")
        tidy(kernel, "-mavx2")
