"""Known answers, numbers with planted factors, and the mills and programs under test."""

import json
import subprocess
from functools import cache
from pathlib import Path
from random import Random

from gmpy2 import next_prime

from rhomill.kernels.ecm.source import CARRIES
from rhomill.workers.devices.choice import Choice, choose
from rhomill.workers.ecm.gmp_ecm import find_gmp_ecm
from rhomill.workers.ecm.mill import KernelMill
from rhomill.workers.ecm.selftest import open_mill, self_test
from tests.commands import missing, require_device
from tests.devices import FPGA, new_fpga

_DATA = Path(__file__).parents[1] / "data"
VECTORS = json.loads((_DATA / "ecm_vectors.json").read_text())
FACTOR_CASES = json.loads((_DATA / "factor_cases.json").read_text())["cases"]

CPUS = ["cpu:avx512", "cpu:avx2", "cpu:plain"]
COMPILED = ["carries", "opencl:0", "cuda:0"]  # "carries" is the GPUs' source on the CPU


def prime(bits, seed=0):
    return int(next_prime(Random(f"{bits} {seed}").getrandbits(bits - 2) | 1 << bits - 1))


HARD = prime(166, 1) * prime(166, 2)


@cache
def mill_on(name):
    if name == "carries":
        return KernelMill(Choice("cpu:plain", 2).open(), self_test, CARRIES)
    if name == FPGA:
        return open_mill(new_fpga(2))
    require_device(name)
    return open_mill(choose([name], 2, None)[0].open())


def gmp_ecm(*arguments, stdin=""):
    if not find_gmp_ecm():
        missing("GMP-ECM")
    command = [find_gmp_ecm(), *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True)


def sieve_pairs(count, lpb, seed=0):
    """Lines as a sieve leaves them, with no prime below 2^22. Label b is 1 for a smooth pair."""
    random = Random(seed)

    def primes(least, most):
        sizes = [random.randint(least, most) for _ in range(3000)]
        return [int(next_prime(random.getrandbits(b) | 1 << b - 1)) for b in sizes]

    small = [p for p in primes(23, lpb) + primes(lpb - 2, lpb) if p >> lpb == 0]
    large, huge = primes(lpb + 1, lpb + 16), primes(lpb + 17, 128)

    def side(bits, is_smooth):
        n = 1 if is_smooth else random.choice(large if bits < 140 else huge)
        while n.bit_length() < bits - lpb:
            n *= random.choice(small if is_smooth or random.random() < 0.6 else large)
        return n

    for a in range(count):
        smooth = [True, True] if a % 25 == 0 else random.choice([[1, 0], [0, 1], [0, 0], [0, 0]])
        sizes = random.randint(64, 100), random.choice([96, 110, 128, 128, 160, 240])
        yield f"{a} {int(all(smooth))} {side(sizes[0], smooth[0])} {side(sizes[1], smooth[1])}\n"
