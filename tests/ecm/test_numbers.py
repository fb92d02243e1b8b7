"""Expressions, the tests that need no curves, P−1 and the odds."""

from math import prod

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rhomill.host.ecm.bounds import (
    MAX_B1,
    MAX_B2,
    best_bounds,
    default_b2,
    stage1_products,
    stage2_products,
)
from rhomill.host.ecm.effort import Effort, Run
from rhomill.host.ecm.expressions import evaluate
from rhomill.host.ecm.family import Family
from rhomill.host.ecm.odds import chance
from rhomill.host.ecm.peeling import is_prime, peel
from rhomill.host.ecm.rows import bit_lengths, pack, unpack
from rhomill.host.errors import BadInputError
from rhomill.kernels.ecm import programs
from rhomill.kernels.native import divide_exactly
from rhomill.workers.ecm.p_minus_1 import p_minus_1
from rhomill.workers.ecm.steps import complete
from tests.ecm.cases import FACTOR_CASES, VECTORS, gmp_ecm, prime

AS_GMP_ECM = {
    "2^3^2": 64,
    "-2^2+9": 13,
    "3.5": 15,
    "1 3": 13,
    "0X1f": 31,
    "3!^2+1": 37,
    "10!2+1": 3841,
    "11#4": 385,
    "-17%5+11": 9,
    "{2+[3*(4-1)]}": 11,
    "phi(10,-2)": 31,
    "Phi(9,1)": 3,
}


def test_expressions_have_their_known_values():
    assert [evaluate(case["input"]) for case in FACTOR_CASES] == [int(c["n"]) for c in FACTOR_CASES]
    assert evaluate("-2^2") == -4
    assert evaluate("2**7 − 1") == 127
    assert evaluate("Phi(510510,1) * Phi(2^19,1) * Phi(524287,1)") == 2 * 524287
    assert evaluate("0x DEAD beef") == 0xDEADBEEF
    assert [evaluate(f"Phi({n},-1)") for n in range(1, 13)] == [-2, 0, 1, 2, 1, 3, 1, 2, 1, 5, 1, 1]
    assert evaluate("10^24999").bit_length() == 83_045


@pytest.mark.parametrize(("text", "value"), AS_GMP_ECM.items())
def test_gmp_ecm_reads_expressions_as_we_do_for_it(text, value):
    assert evaluate(text, as_gmp_ecm=True) == value
    factor = gmp_ecm("-q", "-sigma", "1:7", 1, 0, stdin=f"(({text})-{value}+1)*2*(2^89-1)\n")
    assert factor.returncode == 14


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("9^9^9^9", "ambiguous"),
        ("2^3^2", "ambiguous"),
        ("2^3!", "ambiguous"),
        ("9^(9^(9^9))", "too large"),
        ("10^25000", "too large"),
        ("(10^9)!", "too large"),
        ("(10^999)#", "too large"),
        ("Phi(10^30,2)", "too large"),
        ("7/2", "remainder"),
        ("7%0", "zero"),
        ("2^(0-1)", "negative"),
        ("15 21", "space"),
        ("0x15 0x21", "found"),
        ("3.5", "found '.'"),
        ("1e9", "found 'e'"),
        ("(3", "expected '\\)'"),
        ("", "expected a number"),
        ("١٢", "expected a number"),
        ("__import__('os')", "expected a number"),
        ("(" * 9999, "deep"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_expression_is_refused_with_its_cause(text, cause):
    with pytest.raises(BadInputError, match=cause):
        evaluate(text)


@given(st.lists(st.sampled_from([2, 3, 251, 257, 65521, 65537, prime(70)]), max_size=9))
def test_peeling_keeps_the_product_and_leaves_only_hard_composites(factors):
    primes, composites = peel(prod(factors))
    assert prod(primes + composites) == prod(factors)
    assert all(map(is_prime, primes))
    assert bool(composites) == (len({p for p in factors if p > 65536}) > 1)


def test_pseudoprimes_are_composite():
    assert not any(map(is_prime, [1, 561, 1093**2, 3825123056546413051, 3317044064679887385961981]))


@given(st.integers(0, 2**130), st.integers(0, 2**120))
def test_rows_divide_exactly_and_know_their_bits(quotient, half):
    numbers, divisors = pack([quotient * (2 * half + 1)], 4).copy(), pack([2 * half + 1], 4).copy()
    divide_exactly(numbers, divisors)
    assert (unpack(numbers), bit_lengths(numbers)[0]) == ([quotient], quotient.bit_length())


def smooth_prime(largest):
    base = 2 * largest * 101 * 103 * 107 * 109 * 113 * 127
    return next(base * k + 1 for k in range(1, 900) if is_prime(base * k + 1))


@pytest.mark.parametrize(
    ("largest", "other", "stage"),
    [(991, prime(100), 1), (7919, prime(100), 2), (991, smooth_prime(997), 1),
     (7907, smooth_prime(7919), 2)],
)  # fmt: skip
def test_p_minus_1_finds_a_smooth_prime_and_backs_up_from_two(largest, other, stage):
    p = smooth_prime(largest)
    assert complete(p_minus_1(p * other, 1000, 10_000)) == (stage, p)


@pytest.mark.parametrize("row", VECTORS["bounds"][1:], ids=lambda row: row["digits"])
def test_expected_curves_are_close_to_gmp_ecms(row):
    assert default_b2(row["b1"]) == row["default_b2"]
    for family in list(Family)[1:]:
        ours = 1 / chance(family, row["digits"], row["b1"], row["default_b2"])
        assert ours == pytest.approx(row[f"curves_{family}"], rel=0.16)


def test_largest_bounds_are_exact_in_json():
    assert MAX_B1 < default_b2(MAX_B1) == MAX_B2 < 2**53


@pytest.mark.parametrize("size", [10, 15, 20, 25])
def test_cost_model_is_close_to_the_programs(size):
    family, (b1, b2) = Family.EDWARDS, best_bounds(Family.EDWARDS, size)
    cost = programs.stage1(family, 1, b1, 4000).cost + programs.stage2(family, b1, b2, 4000).cost
    assert cost == pytest.approx(stage1_products(family, b1) + stage2_products(b1, b2), rel=0.1)


def test_a_level_leaves_a_chance_of_one_in_e():
    size, run = Effort(done=30).next_run(Family.EDWARDS, goal=45, size=200)
    effort = Effort(done=30).plus(run)
    assert (size, effort.level) == (35, pytest.approx(35, abs=0.01))
    assert effort.chance_missed(35) == pytest.approx(0.368, abs=0.002)
    assert Effort().plus(Run(Family.EDWARDS, 100, 1000, 0)).level == 0
