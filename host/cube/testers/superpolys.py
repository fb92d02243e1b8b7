"""The shape of a superpoly, which is a cube's sum as a polynomial in the key's bits."""

from collections import Counter
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from rhomill.host.cube.notation import polynomial_text
from rhomill.host.cube.recipe import Cube
from rhomill.host.cube.testers.trial import Report, Row, Sums, Testing, Trial, evaluate, sum_all

_SCREENING_TRIALS = 8  # each rules out a dense cubic with chance 1/2, for 7 sums


def constancy(trial: Trial) -> Testing:
    keys = trial.keys()
    sums, rows = (yield from sum_all(trial.plan.cubes, keys)), []
    for row, c, j in trial.labelled(sums):
        ones = int(sums[c, :, j].sum())
        verdict = {0: "constant 0", len(keys): "constant 1"}.get(ones, "not constant")
        rows.append(row | {"ones": ones, "keys": len(keys), "verdict": verdict})
    return _report(rows)


def linearity(trial: Trial) -> Testing:
    trials = trial.plan.key_count
    sums, rows = (yield from sum_all(trial.plan.cubes, _spans(trial, trials))), []
    second, third = _failures(sums)
    for row, c, j in trial.labelled(sums):
        signs = {"higher": third[c, j], "quadratic": second[c, j], "linear": np.ptp(sums[c, :, j])}
        verdict = next((name for name, seen in signs.items() if seen), "constant")
        failed = {"not_linear": int(second[c, j]), "not_quadratic": int(third[c, j])}
        rows.append(row | {"trials": trials, **failed, "verdict": verdict})
    return _report(rows)


def neutrality(trial: Trial) -> Testing:
    """Which key bits, and which fixed IV bits, ever change the sum when they are flipped."""
    plan, keys, recipe = trial.plan, trial.keys(), trial.plan.recipe
    flips = [0, *(1 << i for i in range(recipe.key_bits))]
    sums = yield from sum_all(plan.cubes, [key ^ flip for flip in flips for key in keys])
    by_flip = sums.reshape(len(sums), len(flips), len(keys), -1)
    key_matters = (by_flip[:, 1:] ^ by_flip[:, :1]).max(axis=2)

    static = {*range(recipe.iv_bits)} - {rule.iv for rule in recipe.rules}
    toggles = [
        (c, i) for c, cube in enumerate(plan.cubes) for i in sorted(static - {*cube.variables})
    ]
    iv_matters = np.zeros((len(sums), recipe.iv_bits, recipe.width), bool)
    if toggles:
        cubes = [
            Cube(plan.cubes[c].variables, tuple(sorted({*plan.cubes[c].ones} ^ {i})))
            for c, i in toggles
        ]
        for (c, i), toggled in zip(toggles, (yield from sum_all(cubes, keys)), strict=True):
            iv_matters[c, i] = (toggled ^ by_flip[c, 0]).any(axis=0)

    def shown(matters: NDArray[np.bool_]) -> list[int]:
        return plan.shown(tuple(np.flatnonzero(matters).tolist()))

    rows = [
        row | {"key_bits": shown(key_matters[c, :, j]), "iv_bits": shown(iv_matters[c, :, j])}
        for row, c, j in trial.labelled(sums)
    ]
    return Report(
        rows, f"Those bits change the sum. All others were neutral on {len(keys):,} keys."
    )


def recover(trial: Trial) -> Testing:
    """Reads the coefficients off keys of weight 0 and 1, and then 2 if that is not enough."""
    plan, bits, count = trial.plan, trial.plan.recipe.key_bits, trial.plan.key_count
    fresh, spans = trial.draw(count), _spans(trial, _SCREENING_TRIALS)
    sums = yield from sum_all(plan.cubes, [*spans, *(1 << i for i in range(bits)), *fresh])
    constants, hopeless = sums[:, 0], _failures(sums[:, : len(spans)])[1]
    linear = sums[:, len(spans) : -count] ^ constants[:, None]

    found: dict[tuple[int, int], list[tuple[int, ...]]] = {}
    confirmed: set[tuple[int, int]] = set()
    for _, c, j in trial.labelled(sums):
        found[c, j] = [()] * constants[c, j] + [(int(i),) for i in np.flatnonzero(linear[c, :, j])]
        if not hopeless[c, j] and (evaluate(found[c, j], fresh) == sums[c, -count:, j]).all():
            confirmed.add((c, j))

    if again := [(c, j) for c, j in found if (c, j) not in confirmed and not hopeless[c, j]]:
        places, pairs = sorted({c for c, _ in again}), [*combinations(range(bits), 2)]
        fresh, (left, right) = trial.draw(count), np.triu_indices(bits, 1)
        keys = [*(1 << a | 1 << b for a, b in pairs), *fresh]
        more = dict(
            zip(places, (yield from sum_all([plan.cubes[c] for c in places], keys)), strict=True)
        )
        for c, j in again:
            expected = constants[c, j] ^ linear[c, left, j] ^ linear[c, right, j]
            found[c, j] += [pairs[i] for i in np.flatnonzero(more[c][:-count, j] ^ expected)]
            if (evaluate(found[c, j], fresh) == more[c][-count:, j]).all():
                confirmed.add((c, j))

    rows = []
    for row, c, j in trial.labelled(sums):
        if (c, j) in confirmed:
            verdict = ("constant", "linear", "quadratic")[max(map(len, found[c, j]), default=0)]
            superpoly = polynomial_text(found[c, j], plan.first_index)
            rows.append(row | {"verdict": verdict, "confirmed_on": count, "superpoly": superpoly})
        else:
            rows.append(row | {"verdict": "higher", "confirmed_on": 0, "superpoly": None})
    return _report(rows)


def _spans(trial: Trial, trials: int) -> list[int]:
    """The zero key, and then for each trial the seven other keys that three random ones span."""
    triples = zip(*(trial.draw(trials) for _ in range(3)), strict=True)
    return [0, *(k for x, y, z in triples for k in (x, y, x ^ y, z, x ^ z, y ^ z, x ^ y ^ z))]


def _failures(sums: Sums) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """By cube and output: the trials whose second derivative is 1, and those whose third is."""
    spans = sums[:, 1:].reshape(len(sums), -1, 7, sums.shape[2])
    second, third = (sums[:, :1] ^ np.bitwise_xor.reduce(spans[:, :, :n], axis=2) for n in (3, 7))
    return second.sum(axis=1, dtype=np.int64), third.sum(axis=1, dtype=np.int64)


def _report(rows: list[Row]) -> Report:
    verdicts = Counter(row["verdict"] for row in rows)
    return Report(rows, "; ".join(f"{v}: {n:,}" for v, n in verdicts.items()).capitalize() + ".")
