"""Checks a cube job, and makes a plan of it."""

import re
from collections import Counter
from hashlib import shake_128
from itertools import chain

from msgspec import structs

from rhomill.host.cube.cipher import Cipher
from rhomill.host.cube.job import (
    MAX_DIMENSION,
    MAX_KEYS,
    MAX_WIDTH,
    Claim,
    CubeJob,
    CubePlan,
    Tester,
)
from rhomill.host.cube.notation import Indices, key_bytes, read_indices, read_key, read_polynomial
from rhomill.host.cube.recipe import Cube, Recipe, Rule, circuit_of, digest_of
from rhomill.host.cube.soundness import check_control, check_yields
from rhomill.host.cube.units import MAX_PIECE_BITS
from rhomill.host.errors import BadInputError, naming
from rhomill.host.numbers import Number

MAX_GATES = 200_000
MAX_MOTHER_DIMENSION = 26
_MAX_TABLE_BITS = 1 << 32
_MAX_SUMS = 1 << 22
_MAX_SUM_BITS = 1 << 27
_MAX_ROWS = 1 << 18
_LEAST_TRIALS = 16
_CHOOSE_THEIR_KEYS = (Tester.LINEARITY, Tester.NEUTRALITY, Tester.RECOVER, Tester.SEARCH)
_OVER_ROUNDS = (Tester.SWEEP, Tester.DEGREE, Tester.SEARCH)
_ONE_BIT = (*_OVER_ROUNDS, Tester.CLAIMS, Tester.SUBCUBES)
_VARY_THE_CUBE = (Tester.NEUTRALITY, Tester.SUBCUBES, Tester.SEARCH, Tester.DEGREE)
_MIN_PIECE_BITS = 22  # smaller ones would cost more to hand out than to sum
_LONG_POINTS, _LONG_DIMENSION = 1 << 31, 16  # a core then saves more time than compiling takes


def plan_job(job: CubeJob, cipher: Cipher) -> CubePlan:
    test = job.test or _implied_test(job)
    _check_keys_agree(job, test)
    rules = _rules(job, cipher)
    cubes, claims = _cubes(job, cipher, rules), _claims(job, cipher)
    recipe = Recipe(
        cipher.name,
        cipher.key_bits,
        cipher.iv_bits,
        _rounds(job, test, cipher, claims),
        _positions(job),
        rules,
        _guess(job, cipher),
        test is Tester.SUMS and (bool(rules) if job.sub_sums is None else job.sub_sums),
    )
    given = _given_keys(job, cipher)
    count = job.keys if isinstance(job.keys, int) else len(given)
    count = count or _default_keys(test)
    plan = CubePlan(test, recipe, cubes, count, given, claims, job.dimension or 0, job.first_index)
    if count < _LEAST_TRIALS and test in (Tester.CONSTANCY, Tester.LINEARITY, Tester.RECOVER):
        raise BadInputError(f"the {test} test needs {_LEAST_TRIALS} keys, or chance would decide.")
    if test is not Tester.SUMS and len(cubes) * (1 if claims else recipe.width) > _MAX_ROWS:
        raise BadInputError(f"cubes times output bits or rounds may be {_MAX_ROWS:,} at most.")
    if test is not Tester.DEGREE:
        _check_size(plan)

    circuit = circuit_of(cipher, recipe)
    if circuit.count_gates() > MAX_GATES:
        raise BadInputError(
            f"this takes {circuit.count_gates():,} gates. The limit is {MAX_GATES:,}."
        )
    check_yields(cipher, recipe)
    with naming("dynamic"):
        check_control(cipher, plan)
    alone = len(cubes) == 1 and len(cubes[0].variables) >= _LONG_DIMENSION
    return structs.replace(
        plan,
        recipe=structs.replace(recipe, digest=digest_of(circuit) if cipher.path else None),
        piece_bits=min(MAX_PIECE_BITS, max(_MIN_PIECE_BITS, plan.points.bit_length() - 8)),
        long=alone and test not in _VARY_THE_CUBE and plan.points >= _LONG_POINTS,
    )


def with_test(job: CubeJob, test: Tester) -> CubeJob:
    """The job's cubes under another test, without the keys that only its own test could use."""
    if test is (job.test or _implied_test(job)):
        return job
    key, keys = job.key, job.keys
    if test not in (Tester.SUMS, Tester.SUBCUBES):  # a verdict needs its usual number of keys
        key, keys = None, max(keys if isinstance(keys, int) else 0, _default_keys(test))
    return structs.replace(
        job,
        test=test,
        key=key,
        keys=keys,
        rounds=job.sweep[1] if job.sweep and job.rounds is None else job.rounds,
        sweep=job.sweep if test in _OVER_ROUNDS else None,
        output_bits=None if test in _ONE_BIT else job.output_bits,
        sub_sums=job.sub_sums if test is Tester.SUMS else None,
    )


def _default_keys(test: Tester) -> int:
    return {Tester.SUMS: 1, Tester.NEUTRALITY: 32, Tester.SUBCUBES: 64, Tester.SEARCH: 32}.get(
        test, 256
    )


def _implied_test(job: CubeJob) -> Tester:
    if job.claims is not None:
        return Tester.CLAIMS
    return Tester.SEARCH if job.dimension else Tester.SWEEP if job.sweep else Tester.SUMS


def _check_keys_agree(job: CubeJob, test: Tester) -> None:
    """A key that would be ignored is a mistake."""
    given = sum(value is not None for value in (job.cube, job.cubes, job.claims))
    chosen = job.key is not None or isinstance(job.keys, list)
    faults = {
        "give only one of cube, cubes and claims.": given > 1,
        "cube is missing. It lists IV bits, as in cube = [3, 5, 6].": (
            not given and test is not Tester.SEARCH
        ),
        "cubes, claims and keys cannot be empty lists.": [] in (job.cubes, job.claims, job.keys),
        "give key or keys, and not both.": job.key is not None and job.keys is not None,
        "claims and the claims test go together.": bool(job.claims) != (test is Tester.CLAIMS),
        "dimension and the search test go together.": (
            bool(job.dimension) != (test is Tester.SEARCH)
        ),
        f"sweep does not go with the {test} test.": job.sweep and test not in _OVER_ROUNDS,
        f"the {test} test takes one cube.": job.cubes and test in (Tester.SEARCH, Tester.SUBCUBES),
        f"the {test} test picks its keys, so give keys as a number.": (
            chosen and test in _CHOOSE_THEIR_KEYS
        ),
        f"the {test} test looks at the first output bit only, so leave out output_bits.": (
            test in _ONE_BIT and job.output_bits not in (None, 1, [0])
        ),
        "sub_sums goes with the sums test only.": job.sub_sums and test is not Tester.SUMS,
        "a search cannot have dynamic rules.": job.dynamic and test is Tester.SEARCH,
        "guess needs dynamic rules.": job.guess.strip().lower() != "right" and not job.dynamic,
    }
    if fault := next((text for text, found in faults.items() if found), None):
        raise BadInputError(fault)


def _rounds(
    job: CubeJob, test: Tester, cipher: Cipher, claims: tuple[Claim, ...]
) -> tuple[int, ...]:
    last = cipher.rounds if job.rounds is None else job.rounds
    first, last = job.sweep or (0 if test in _OVER_ROUNDS else last, last)
    if first > last:
        raise BadInputError(f"sweep runs from {first} down to {last}. Put the lower first.")
    rounds = sorted({claim.rounds for claim in claims}) or range(first, last + 1)
    if len(rounds) > MAX_WIDTH and test is not Tester.DEGREE:
        raise BadInputError(f"one pass covers at most {MAX_WIDTH:,} rounds. Narrow the sweep.")
    return tuple(rounds)


def _positions(job: CubeJob) -> tuple[int, ...]:
    if not isinstance(job.output_bits, list):
        return tuple(range(job.output_bits or 1))
    with naming("output_bits"):
        if not job.output_bits:
            raise BadInputError("the list is empty.")
        return read_indices(job.output_bits, MAX_WIDTH, 0)


def _rules(job: CubeJob, cipher: Cipher) -> tuple[Rule, ...]:
    rules, size, first = [], cipher.iv_bits, job.first_index
    for table in job.dynamic:
        with naming(f"dynamic, iv = {table.iv}"):
            word = re.sub(r"[\s{}]", "", table.nullify.lower())
            if not (name := re.fullmatch(r"([a-z_]*[a-z])_?([0-9]{1,6})", word)):
                raise BadInputError(f"{table.nullify!r} is not a state bit such as b159.")
            error = read_polynomial(table.error, "v", size, first)
            [iv] = read_indices([table.iv], size, first)
            rules.append(Rule(iv, name[1], int(name[2]), error))
    with naming("dynamic"):
        read_indices([table.iv for table in job.dynamic], size, first)
    return tuple(rules)


def _cubes(job: CubeJob, cipher: Cipher, rules: tuple[Rule, ...]) -> tuple[Cube, ...]:
    def read(place: str, variables: Indices, ones: Indices | None = None) -> Cube:
        with naming(place):
            free = read_indices(variables, cipher.iv_bits, job.first_index)
        with naming("iv_ones" if ones is None else f"{place}: iv_ones"):
            fixed = read_indices(
                job.iv_ones if ones is None else ones, cipher.iv_bits, job.first_index
            )
        roles = {f"in {place}": free, "in iv_ones": fixed, "dynamic": [r.iv for r in rules]}
        for index, times in Counter(chain(*roles.values())).items():
            if times > 1:
                both = " and ".join(role for role, bits in roles.items() if index in bits)
                raise BadInputError(f"IV bit {index + job.first_index} is both {both}.")
        return Cube(free, tuple(sorted(fixed)))

    if job.claims:
        return tuple(read(f"claim {i}", c.cube, c.iv_ones) for i, c in enumerate(job.claims, 1))
    if job.cubes:
        return tuple(read(f"cube {i}", cube) for i, cube in enumerate(job.cubes, 1))
    return (read("cube", job.cube or []),)


def _claims(job: CubeJob, cipher: Cipher) -> tuple[Claim, ...]:
    claims = []
    for i, table in enumerate(job.claims or (), 1):
        rounds = next(n for n in (table.rounds, job.rounds, cipher.rounds) if n is not None)
        with naming(f"claim {i}: superpoly"):
            superpoly = read_polynomial(table.superpoly, "kx", cipher.key_bits, job.first_index)
        claims.append(Claim(rounds, superpoly))
    return tuple(claims)


def _given_keys(job: CubeJob, cipher: Cipher) -> tuple[Number, ...]:
    texts = {} if job.key is None else {"key": job.key}
    if isinstance(job.keys, list):
        texts = {f"key {i}": text for i, text in enumerate(job.keys, 1)}
    keys: dict[int, str] = {}
    for place, text in texts.items():
        with naming(place):
            if (earlier := keys.setdefault(read_key(text, cipher.key_bits), place)) != place:
                raise BadInputError(f"it repeats {earlier}.")
    return tuple(map(Number, keys))


def _guess(job: CubeJob, cipher: Cipher) -> Number | None:
    if (word := job.guess.strip().lower()) == "right":
        return None
    if word == "wrong":
        arbitrary = shake_128(b"rhomill guess").digest(key_bytes(cipher.key_bits))
        return Number(int.from_bytes(arbitrary, "little") % (1 << cipher.key_bits))
    with naming('guess is "right", "wrong" or a key'):
        return Number(read_key(word, cipher.key_bits))


def _check_size(plan: CubePlan) -> None:
    dimension, recipe = max(len(cube.variables) for cube in plan.cubes), plan.recipe
    sums = len(plan.cubes) * plan.sums_a_cube
    most = MAX_KEYS if plan.test is Tester.SUMS else _MAX_SUMS
    most = min(most, _MAX_SUM_BITS // recipe.width // (1 + dimension * recipe.sub_sums))
    if dimension > MAX_DIMENSION:
        raise BadInputError(
            f"a cube of dimension {dimension} is past the limit of {MAX_DIMENSION}. "
            'test = "degree" takes any cube.'
        )
    if sums > most:
        raise BadInputError(
            f"this needs {sums:,} sums, and the limit for its outputs is {most:,}. "
            "Use fewer keys, cubes or output bits."
        )
    if plan.test is Tester.SUBCUBES:
        if dimension > MAX_MOTHER_DIMENSION:
            raise BadInputError(f"a mother cube has at most {MAX_MOTHER_DIMENSION} variables.")
        if plan.key_count > (keys := _MAX_TABLE_BITS >> dimension):
            raise BadInputError(
                f"a mother cube of dimension {dimension} takes {keys:,} keys at most."
            )
    free = recipe.iv_bits - len(plan.cubes[0].ones)
    if plan.dimension and not dimension < plan.dimension <= free:
        raise BadInputError(
            f"a search can grow this cube to a dimension from {dimension + 1} to {free}."
        )
