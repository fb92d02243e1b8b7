"""Yields, and the comparisons with GMP-ECM. Speeds are printed, and only counts are asserted."""

import re
import subprocess
from contextlib import suppress
from pathlib import Path
from random import Random
from statistics import median
from time import perf_counter, sleep

import pytest
from gmpy2 import next_prime

from rhomill.host.ecm.bounds import best_bounds, default_b2
from rhomill.host.ecm.family import Family
from rhomill.host.ecm.odds import chance
from rhomill.workers.devices.choice import Choice, choose
from rhomill.workers.devices.cpu import usable_cores
from rhomill.workers.ecm.batch import Batch
from rhomill.workers.ecm.mill import Curves
from rhomill.workers.ecm.selftest import open_mill
from rhomill.workers.ecm.sifting import SmoothnessTest, as_pieces
from rhomill.workers.ecm.steps import complete
from tests.commands import COMMAND, require_device, rhomill_json
from tests.ecm.cases import HARD, gmp_ecm, mill_on, prime, sieve_pairs

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]


def our_share(primes, b1, b2):
    random, cofactor = Random(1), prime(100)
    parameters = [random.choice(Family.EDWARDS.parameters) for _ in primes]
    batch = Batch(mill_on("cpu"), cofactor, Family.EDWARDS, parameters)
    batch.curves = Curves.of(Family.EDWARDS, [p * cofactor for p in primes], parameters)
    complete(batch.stage1(b1))
    complete(batch.stage2(b1, b2))
    return len(batch.finds) / len(primes)


def random_primes(count, low, high):
    random = Random(low)
    return [int(next_prime(random.randrange(low, high))) for _ in range(count)]


def test_default_curves_find_as_many_40_bit_primes_as_gmp_ecms_best():
    primes, cofactor = random_primes(50_000, 2**39, 2**40), prime(100)
    lines = "".join(f"{p * cofactor}\n" for p in primes)
    theirs = gmp_ecm("-param", 0, 960, 57_000, stdin=lines).stdout.count("Factor found") / 50_000
    ours = our_share(primes, 960, 57_000)
    print(f"\n40-bit primes found: {ours:.2%}, and {theirs:.2%} by ecm -param 0")
    assert ours >= 0.95 * theirs


def test_odds_match_the_yield_at_20_digits():
    bounds = best_bounds(Family.EDWARDS, 20)
    found = our_share(random_primes(60_000, 3 * 10**19, 33 * 10**18), *bounds)
    print(f"\n20 digits: {found:.3%} found, {(due := chance(Family.EDWARDS, 20, *bounds)):.3%} due")
    assert found == pytest.approx(due, rel=0.15)


@pytest.mark.parametrize("name", ["cpu:avx512", "cpu:avx2"])
def test_stage1_is_measured_beside_gmp_ecm(name):
    require_device(name)
    gmp_ecm("-h")
    for b1 in (8192, 50_000):
        for bits in (192, 280, 448):
            sizes = ("--bits", bits, "--b1", b1, "--device", name, "--threads", 1)
            [result] = rhomill_json("bench", "--kernel", "ecm-stage1", *sizes)["results"]
            ours, theirs = result["rate"], result["gmp_ecm"]
            print(
                f"\n{name} {bits} bits, B1 {b1}: {ours:.0f} and {theirs:.1f}: {ours / theirs:.1f}×"
            )
            assert ours > 0


@pytest.mark.parametrize(
    ("size", "b1s"), [(25, (25_000, 50_000, 100_000)), (35, (10**6,)), (45, (11 * 10**6,))]
)
def test_time_to_a_factor_is_measured_beside_gmp_ecm(size, b1s):
    """One model gives both programs' curves. GMP-ECM's Brent–Suyama terms are credited 12%."""
    gmp_ecm("-h")
    theirs = min(
        gmp_ecm_seconds(param, b1)
        / chance(Family(f"param{param}"), size, b1, default_b2(b1))
        / 1.12
        for b1 in b1s
        for param in (0, 1)
    )
    for name in ("cpu:avx512", "cpu:avx2"):
        require_device(name)
        b1, b2 = best_bounds(Family.EDWARDS, size)
        mill = open_mill(Choice(name).open())
        times = [our_seconds(mill, b1, b2) for _ in range(6 if size < 45 else 2)]
        ours = median(times[1:]) / (odds := chance(Family.EDWARDS, size, b1, b2))
        print(f"\n{size} digits on {name}, B1 {b1}, B2 {b2}, {1 / odds:.0f} curves: {ours:.4g} s")
        print(f"GMP-ECM: {theirs:.4g} s; ratio {ours / theirs:.2f}")
        assert ours > 0


def gmp_ecm_seconds(param, b1):
    curves = max(1, 10**6 // b1)
    output = gmp_ecm("-param", param, "-c", curves, b1, stdin=f"{HARD}\n").stdout
    return sum(map(int, re.findall(r"took (\d+)ms", output))) / 1000 / curves


def our_seconds(mill, b1, b2):
    start, count = perf_counter(), mill.lanes(332) * max(1, 500_000 // b1)
    batch = Batch(mill, HARD, Family.EDWARDS, range(1000, 1000 + count))
    complete(batch.stage1(b1))
    complete(batch.stage2(b1, b2))
    return (perf_counter() - start) / count


def test_a_million_pairs_take_no_more_memory_than_a_quarter_of_them():
    peaks = []
    for count in (250_000, 1_000_000):
        with Path("pairs").open("w") as file:
            file.writelines(sieve_pairs(count, lpb=32))
        arguments = ["factor", "--lpb", "32,32", "--input", "pairs", "--db", f"{count}.db"]
        start = perf_counter()
        with Path("smooth").open("w") as out:
            process = subprocess.Popen([*COMMAND, *arguments, "--device", "cpu"], stdout=out)
            peaks.append(peak_megabytes(process))
        seconds, status = perf_counter() - start, process.returncode
        labels = [line.split()[1] for line in Path("smooth").read_text().splitlines()]
        assert (status, set(labels)) == (0, {"1"})
        missed = 1 - len(labels) / (count / 25)
        share = kernel_seconds_a_pair() * count / usable_cores() / seconds
        print(f"\n{count / seconds:.0f} pairs/s, {share:.0%} of the kernels' rate, ", end="")
        print(f"{missed:.2%} missed, {peaks[-1]:.0f} MB")
        assert missed < 0.02
    assert 0 < peaks[1] < 1.25 * peaks[0]


def peak_megabytes(process):
    """Of it and its workers together, until it ends."""
    peak = 0
    while process.poll() is None:
        with suppress(OSError):
            workers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            texts = [Path(f"/proc/{pid}/status").read_text() for pid in [process.pid, *workers]]
            peak = max(peak, sum(map(int, re.findall(r"VmHWM:\s*(\d+)", "".join(texts)))) / 1024)
        sleep(0.1)
    return peak


def kernel_seconds_a_pair():
    """With every core running kernels and nothing else."""
    mill = open_mill(choose(["cpu"], None, None)[0].open())
    numbers = [int(n) for line in sieve_pairs(100_000, lpb=32) for n in line.split()[2:]]
    complete(SmoothnessTest(mill, as_pieces(numbers), (32, 32), None).run())
    return mill.busy_seconds * usable_cores() / 100_000
