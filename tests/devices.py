"""The devices that run generated kernels, and the simulated FPGA."""

import atexit
from dataclasses import replace
from functools import cache

from msgspec import structs

from rhomill.host.errors import BadInputError
from rhomill.kernels import target as targets
from rhomill.workers.devices.choice import Choice, choose
from rhomill.workers.devices.compilers import CPU_VARIANTS
from rhomill.workers.devices.cpu import CpuDevice
from rhomill.workers.devices.fpga import SIMULATED, Fpga, require_fpga_extra
from tests.commands import missing, require_device

# The text generated for hardware that may be absent, run over the plain primitives.
STAND_INS = {
    "cuda text": structs.replace(targets.CUDA, language="cpu"),
    "avx512 text": targets.AVX512,
}
DEVICES = ["reference", "cpu:plain", "cpu:avx2", "cpu:avx512", "cuda:0", "opencl:0"]
DEVICES += ["opencl gpu text", *STAND_INS]
FPGA = "fpga:sim"


def require_fpga():
    try:
        require_fpga_extra()
    except BadInputError:
        missing("The fpga extra")


def new_fpga(cores=1):
    """Each holds one design at a time, and is closed when the tests end."""
    require_fpga()
    atexit.register((fpga := Fpga(SIMULATED, cores)).close)
    return fpga


@cache
def open_device(name):
    if name in STAND_INS:
        return CpuDevice(name, replace(CPU_VARIANTS["plain"][1], target=STAND_INS[name]), 2, None)
    if name == "opencl gpu text":
        require_device("opencl:0")
        device = Choice("opencl:0").open()
        device.target = targets.OPENCL_GPU
        return device
    require_device(name)
    return choose([name], 2, None)[0].open()
