"""`rhomill fpga`, and the manifests of the routed chips."""

import re
import subprocess
import sys
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

import pytest
from msgspec import json, structs

from rhomill.fpga.designs import subject_of
from rhomill.fpga_bitstreams.boards import Resources, find_board
from rhomill.fpga_bitstreams.flow import choose_cores
from rhomill.fpga_bitstreams.manifest import Manifest
from rhomill.fpga_bitstreams.tools import find_tool, run_tool
from rhomill.host.errors import BadInputError
from tests.commands import rhomill, rhomill_json

BOARD = find_board("ulx3s-85f")
SMALL = "koblitz-23-a1", "--set", "digit=8", "--set", "walks=16"


@pytest.mark.parametrize(
    ("name", "published"), [("rho", 34e6), ("cube", 6.4e8), ("dinur-2011", 3e8), ("ecm", 600)]
)
def test_manifest_has_todays_hash_and_shape_and_meets_its_clock_and_target(name, published):
    path = files("rhomill.fpga_bitstreams") / "manifests" / f"{name}-{BOARD.name}.json"
    manifest, design = json.decode(path.read_bytes(), type=Manifest), subject_of(name).design
    assert (manifest.hash, manifest.shape) == (f"{design.hash:032x}", structs.asdict(design.shape))
    assert manifest.clock_mhz <= manifest.routed_mhz
    assert manifest.cores * manifest.clock_mhz * 1e6 / manifest.simulated[0].cycles >= published


def test_cores_are_as_many_as_the_scarcest_resource_allows():
    assert choose_cores(Resources(luts=1500, block_rams=9, dsps=8), BOARD, None) == 19
    assert choose_cores(Resources(luts=10_000, block_rams=17), BOARD, None) == 5
    assert choose_cores(Resources(luts=10_000, block_rams=17), BOARD, 7) == 7
    with pytest.raises(
        BadInputError, match=r"does not fit ulx3s-85f.* 160 dsps, and there are 156"
    ):
        choose_cores(Resources(luts=1500, dsps=8), BOARD, 20)


@pytest.mark.parametrize("mhz", [25, 37.3, 99.9, 150, 1e9])
def test_clock_falls_back_to_a_near_one_that_the_pll_can_make(mhz):
    clock = BOARD.clock_up_to(mhz)
    assert 0.96 * min(mhz, 400) <= clock.mhz <= mhz
    assert 400 <= clock.multiplier * BOARD.crystal_mhz <= 800


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        (("fpga", "build", "rho", "--board", "arty"), {}, "unknown board arty"),
        (("fpga", "build", "ecm"), {"NEXTPNR_ECP5": "absent"}, "cannot find absent"),
        (("fpga", "build", "ecm", "--set", "digit=3"), {}, "This design has words=7"),
        (("fpga", "verilog", "ecm", "--set", "group=8"), {}, "group must be from 1 to 7"),
        (
            ("rho", "koblitz-23-a1", "--device", "fpga:/no/ttyUSB0"),
            {},
            "no serial port /no/ttyUSB0",
        ),
    ],
)
def test_bad_input_gets_one_line(arguments, env, cause):
    [line] = rhomill(*arguments, env=env, status=2).stderr.splitlines()
    assert cause in line


def test_without_the_extra_only_fpgas_are_missing():
    hide = "import sys; sys.modules.update(amaranth=None, serial=None)"
    command = [sys.executable, "-c", f"{hide}; from rhomill.cli import main; main()"]

    def run(*arguments):
        return subprocess.run([*command, *arguments], capture_output=True, text=True)

    assert re.search(r"fpga +none: FPGA support is not installed", run("devices").stdout)
    assert "pip install '.[fpga]'" in run("fpga", "build", "rho").stderr
    assert run("selftest", "koblitz-23-a1", "--device", "reference").returncode == 0


def test_verilog_has_the_cores_asked_for_and_no_vendors_cell():
    text = rhomill("fpga", "verilog", *SMALL, "--cores", 3).stdout
    defined, used = (
        re.findall(r"(?m)^module (\S+?)\s*\(", text),
        re.findall(r"(?m)^  (\S+)\s+\S+\s+\($", text),
    )
    assert used.count("rhomill_core") == 3
    assert {*used} <= {*defined}


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_small_bitstream_is_built_and_its_clock_falls_back():
    built = rhomill_json("fpga", "build", *SMALL, "--cores", 2, "--mhz", 400, timeout=1800)
    bitstream, folder = Path(built["bitstream"]), Path("build/koblitz-23-a1-ulx3s-85f")
    manifest = json.decode(bitstream.with_suffix(".json").read_bytes(), type=Manifest)
    assert built["load"] == f"openFPGALoader --board ulx3s {bitstream}"
    assert manifest.bitstream_sha256 == sha256(bitstream.read_bytes()).hexdigest()
    assert manifest.resources.block_rams == 1 + 2 * manifest.core_resources.block_rams
    assert 0.95 * manifest.routed_mhz < manifest.clock_mhz <= manifest.routed_mhz < 400

    # We set a clock as nextpnr does, and the bitstream holds the slower one.
    routed = (folder / "chip.config").read_text()
    assert BOARD.clock_up_to(400).set_in(routed) == routed
    run_tool([find_tool("ecpunpack"), "chip.bit", "unpacked.config"], folder)
    unpacked = (folder / "unpacked.config").read_text()
    multiplier, divisor = (
        1 + int(re.search(rf"word: {name} ([01]+)", unpacked)[1], 2)
        for name in ("CLKOP_DIV", "CLKOS_DIV")
    )
    assert 25 * multiplier / divisor == manifest.clock_mhz
