"""The walk's circuits, run on integers, against the reference."""

import pytest
from gmpy2 import mpz
from hypothesis import given
from hypothesis import strategies as st

from rhomill.kernels.rho.karatsuba import Karatsuba, schoolbook
from rhomill.kernels.rho.source import step_for
from rhomill.kernels.target import AVX2
from tests.rho.problems import KNOWN, walk_of


def bits(value, count):
    return [int(value) >> i & 1 for i in range(count)]


def stored(walk, element):
    return bits(walk.basis.coordinates(element) if walk.basis.optimal else element, walk.degree)


@pytest.mark.parametrize("leaf", [9, 10, 36, 73])
@given(st.integers(1, 163), st.randoms(use_true_random=True))
def test_karatsuba_equals_schoolbook(leaf, size, rng):
    a, b = (bits(rng.getrandbits(size), size) for _ in range(2))
    assert Karatsuba(9, leaf).product(a, b) == schoolbook(a, b)


@pytest.mark.parametrize("name", KNOWN)
def test_step_equals_the_reference(name):
    walk = walk_of(name)
    step, point = step_for(walk, AVX2), walk.start(1)
    x, y = (stored(walk, c) for c in point)
    _, choice = step.inspect(x, bits(0, 8))
    dx, denominator, numerator = step.open_batch(x, y, choice)
    after = step.arrive(*step.advance(x, dx, numerator, step.invert(denominator)), y)
    assert list(after) == [stored(walk, c) for c in walk.step(point)]


@pytest.mark.parametrize("name", ["ECC2K-130", "koblitz-43-a1"])
def test_walks_end_at_the_threshold_and_at_one(name):
    walk, x = walk_of(name), mpz(0)
    step = step_for(walk, AVX2)
    for weight, element in enumerate(walk.basis.elements, 1):
        x ^= element
        for threshold in (0, weight - 1, weight, weight + 1, walk.threshold):
            ended, choice = step.inspect(stored(walk, x), bits(threshold, 8))
            assert ended == [weight <= threshold or x == 1]
            assert choice == bits(weight // 2, 3)


def test_gate_counts_are_level_with_the_2010_design():
    """It has 325 for a conversion, 13,498 for a product and 73,825 for a step, 128 to a batch."""
    count = {c.name: c.count_gates() for c in step_for(walk_of("ECC2K-130"), AVX2).circuits()}
    step = sum(count[name] for name in ("inspect", "join_batch", "advance", "arrive", "multiply"))
    assert count["open_batch"] == 2 * (1179 + 131 + 325)
    assert count["multiply"] < 1.1 * 13_498
    assert step + count["invert"] / 128 < 1.1 * 73_825
