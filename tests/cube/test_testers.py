"""The testers, on the reference."""

from fractions import Fraction
from itertools import combinations
from math import comb
from pathlib import Path

import numpy as np
import pytest

from rhomill.host.cube.models import model_of
from rhomill.host.cube.recipe import circuit_of
from rhomill.host.cube.reference import columns, sum_piece
from rhomill.host.cube.tally import Batch, Tally
from rhomill.host.cube.testers.degree import degree, degree_bounds
from rhomill.host.cube.testers.statistics import holm, p_values
from rhomill.host.cube.testers.subcubes import subcube_rows
from rhomill.host.cube.testers.trial import Trial
from rhomill.host.jobs import load_job
from tests.cube.cases import KNOWN, POLYNOMIAL, near, only, planned, random_cipher, report_of

CUBES = [[0, 1], [2, 3], [4, 5], [0, 6], [0, 2, 4]]


@pytest.fixture
def toy():
    Path("toy.py").write_text(POLYNOMIAL)
    return lambda **keys: report_of(cipher="toy.py", **keys).rows


def column(rows, name):
    return [row[name] for row in rows]


def test_p_values_are_the_binomial_tails():
    for keys in (1, 2, 7, 100):
        for zeros, p in enumerate(p_values(range(keys + 1), keys)):
            far = [k for k in range(keys + 1) if abs(2 * k - keys) >= abs(2 * zeros - keys)]
            exact = Fraction(sum(comb(keys, k) for k in far), 2**keys)
            assert float(p) == pytest.approx(float(exact), rel=1e-14)
    assert p_values([0], 20000)[0] * 2**19999 == 1


def test_holm_scales_by_rank_and_keeps_the_order():
    assert [*map(float, holm([0.04, 0.01, 0.03, 0.9]))] == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_the_correction_clears_the_full_cipher():
    rows = report_of(cubes=[[i, 90] for i in range(20)], test="balance", output_bits=64).rows
    assert min(column(rows, "p")) < 0.01
    assert {*column(rows, "verdict")} == {"no bias found"}


def test_balance_tells_zero_sums_from_biases(toy):
    verdicts = ["no bias found", "no bias found", "biased", "always 1", "zero-sum"]
    assert column(toy(cubes=CUBES, test="zero-sum"), "verdict") == verdicts


def test_too_few_keys_are_not_taken_for_an_absence_of_bias():
    rows, summary = report_of(cube="0-5", rounds=10, test="zero-sum", keys=7)
    assert (rows[0]["zeros"], rows[0]["verdict"]) == (7, "too few keys")
    assert "takes 8 keys" in summary
    assert (
        report_of(cube="0-5", rounds=10, test="zero-sum", keys=8).rows[0]["verdict"] == "zero-sum"
    )


def test_constancy_and_linearity_classify_superpolys(toy):
    verdicts = ["not constant"] * 3 + ["constant 1", "constant 0"]
    assert column(toy(cubes=CUBES, test="constancy"), "verdict") == verdicts
    verdicts = ["linear", "quadratic", "higher", "constant", "constant"]
    assert column(toy(cubes=CUBES, test="linearity"), "verdict") == verdicts


def test_neutrality_finds_the_bits_that_matter(toy):
    rows = toy(cubes=CUBES[:4], test="neutrality")
    assert column(rows, "key_bits") == [[1, 7], [2, 3, 9], [0, 1, 2], []]
    assert column(rows, "iv_bits") == [[], [7], [], []]


def test_recovery_gives_only_confirmed_superpolys(toy):
    superpolys = ["1 + k1 + k7", "k3 + k2*k9", None, "1", "0"]
    assert column(toy(cubes=CUBES, test="recover"), "superpoly") == superpolys
    [row] = toy(cube=[3, 4], iv_ones=[8], first_index=1, test="recover")
    assert (row["cube"], row["superpoly"]) == ([3, 4], "k4 + k6 + k3*k10")


def test_recovery_finds_a_published_superpoly():
    case = next(case for case in KNOWN["superpolys"] if case["superpoly"] == [[], [2], [65]])
    [row] = report_of(**only(case, "cipher", "rounds", "cube"), test="recover").rows
    assert row["superpoly"] == "1 + k2 + k65"


@pytest.mark.parametrize("cipher", ["trivium", "grain128", "grain128a"])
def test_published_superpolys_hold(cipher):
    cases = [c for c in KNOWN["superpolys"] if c["cipher"] == cipher and len(c["cube"]) <= 13]
    claims = [only(case, "cube", "rounds", "iv_ones", "superpoly") for case in cases]
    assert column(report_of(cipher=cipher, claims=claims, keys=16).rows, "agree") == [16] * len(
        cases
    )


def test_a_false_claim_gets_a_counterexample_that_is_one(toy):
    claim = {"cube": "{v_3, v_4}", "superpoly": "x_{3}x_{10} ⊕ X4"}
    right, wrong = toy(first_index=1, claims=[claim, claim | {"superpoly": "k3*k10"}])
    assert (right["agree"], right["counterexample"]) == (256, None)
    assert 90 < wrong["agree"] < 166
    key = bytes.fromhex(wrong["counterexample"])
    assert toy(cube=[2, 3], key=key.hex())[0]["sums"] != str(key[0] >> 2 & key[1] >> 1 & 1)


def test_a_claim_of_high_degree_is_really_tried(toy):
    dense = [[*range(4, 44)]]
    rows = toy(claims=[{"cube": cube, "superpoly": dense} for cube in ([1, 6], [0, 2, 4])])
    assert column(rows, "agree") == [256, 128]


@pytest.mark.parametrize("case", KNOWN["dynamic_biases"], ids=lambda case: case["id"])
def test_published_dynamic_biases_are_reproduced(case):
    job = {"rounds": 179, "cube": load_job(case["id"])[1].cube, "test": "balance", "keys": 3000}
    rule, known = {"iv": 90, "nullify": "b158"}, case["zero_sums"]
    rules = {"right_guess": [rule], "g0_wrong": [rule | {"error": [[]]}], "no_dynamic_bit": []}
    for name, dynamic in rules.items():
        [row] = report_of(**job, dynamic=dynamic).rows
        assert near(row["zeros"], 3000, known[name], case["keys"])
    mask = sum(1 << bit for bit in case["split_set"])
    keys = [
        (key & ~mask).to_bytes(16, "little").hex() for key in Trial(planned(**job)[1], 0).draw(500)
    ]
    assert report_of(**job | {"keys": keys}, dynamic=rules["g0_wrong"]).rows[0]["zeros"] == 500


def test_a_sweep_says_where_the_bias_dies():
    rows, summary = report_of(cipher="trivium", cube="0-5", sweep=[300, 700], keys=128)
    last = max(row["rounds"] for row in rows if row["adjusted_p"] <= 0.01)
    assert (rows[0]["verdict"], rows[-1]["verdict"]) == ("zero-sum", "no bias found")
    assert f"last bias is at {last} rounds" in summary


@pytest.mark.parametrize("dimension", [3, 7])
def test_moebius_gives_the_sum_of_every_sub_cube(dimension):
    job = {"rounds": 140, "iv_ones": [2], "keys": 5}
    mother = [50, 3, 81, 20, 64, 9, 33][:dimension]
    cipher, plan = planned(**job, cube=mother, test="subcubes")
    tally = Tally(plan, 0, Batch(plan.cubes, Trial(plan, 0).keys(), tabulate=True))
    tally.add(0, sum_piece(cipher, plan.recipe, tally.piece(0)))
    found = {tuple(row["cube"]): row["sums_by_key"] for row in subcube_rows(plan, tally)}

    cubes = [[*cube] for size in range(dimension + 1) for cube in combinations(mother, size)]
    expected = dict.fromkeys(map(tuple, cubes), "")
    for row in report_of(**job, cubes=cubes).rows:
        expected[tuple(row["cube"])] += row["sums"]
    assert found == expected
    zeros = [len(cube) for cube, sums in expected.items() if sums == "00000"]
    rows = report_of(**job, cube=mother, test="subcubes").rows
    assert column(rows, "zero_sums") == [zeros.count(size) for size in range(dimension + 1)]


def true_degrees(cipher, plan, key):
    """Of each output, from its whole table, by the definition of the algebraic normal form."""
    variables = plan.cubes[0].variables
    points = np.arange(1 << len(variables))
    values = columns((points >> np.arange(len(variables))[:, None] & 1).astype(np.uint8))
    one, by_index = (1 << len(points)) - 1, dict(zip(variables, values, strict=True))
    key = [one * (key >> i & 1) for i in range(cipher.key_bits)]
    iv = [by_index.get(i, 0) for i in range(cipher.iv_bits)]
    sizes = np.bitwise_count(points)
    masks = columns((sizes == np.arange(len(variables) + 1)[:, None]).astype(np.uint8))
    for table in plan.recipe.pick(model_of(cipher, one).stream(key, iv, plan.recipe.rounds[-1])):
        for j, value in enumerate(values):
            table ^= (table & (one ^ value)) << (1 << j)
        yield max((size for size, mask in enumerate(masks) if table & mask), default=0)


@pytest.mark.parametrize("name", ["trivium", "grain128", "grain128a", "grainv1", *range(8)])
def test_degree_bounds_are_never_below_the_true_degree(name):
    job = {"cipher": name, "cube": [*range(1, 60, 5)], "test": "degree"}
    if isinstance(name, int):
        job = random_cipher(name) | {"cube": "0-11", "output_bits": 41}
    cipher, plan = planned(**job)
    bounds = degree_bounds(circuit_of(cipher, plan.recipe, plan.cubes[0]))
    true = np.max([[*true_degrees(cipher, plan, key)] for key in Trial(plan, 0).draw(3)], axis=0)
    assert (bounds >= true).all()
    assert any(1 < bound == value < 12 for bound, value in zip(bounds, true, strict=True))


def test_degree_bound_reaches_the_published_rounds_for_trivium():
    """Liu (Crypto 2017) keeps the degree in all 80 IV bits below 80 up to 793 rounds."""
    [row] = degree(*planned(cipher="trivium", cube="0-79", test="degree", rounds=850)).rows
    assert row["last_zero"] >= 793


def test_search_grows_a_better_cube_than_the_first_bits():
    job = {"cipher": "grainv1", "sweep": [0, 100], "keys": 16}
    rows = report_of(**job, dimension=4).rows
    assert column(rows, "dimension") == [1, 2, 3, 4]
    plain = report_of(**job, cube="0-3").rows
    assert rows[-1]["on_fresh_keys"] > next(row["rounds"] for row in plain if row["zeros"] < 16)
