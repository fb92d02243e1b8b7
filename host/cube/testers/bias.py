"""Whether sums are zero, or at least unbalanced, over many keys."""

from math import ceil

from gmpy2 import log2

from rhomill.host.cube.testers.statistics import SIGNIFICANCE, holm, p_values
from rhomill.host.cube.testers.trial import Report, Row, Sums, Testing, Trial, label, sum_all

_LEVEL = f"at the {SIGNIFICANCE:.0%} level, after Holm's correction"


def balance(trial: Trial) -> Testing:
    sums = yield from sum_all(trial.plan.cubes, trial.keys())
    labels = (row for row, _, _ in trial.labelled(sums))
    rows = [row | test for row, test in zip(labels, _tests(sums), strict=True)]
    biased = sum(map(is_biased, rows))
    zero = sum(row["verdict"] == "zero-sum" for row in rows)
    summary = f"Biased {_LEVEL}: {biased:,} of {len(rows):,}. Zero-sums: {zero:,}."
    return Report(rows, _too_few(rows) or summary)


def sweep(trial: Trial) -> Testing:
    plan = trial.plan
    sums = yield from sum_all(plan.cubes, trial.keys())
    labels = (label(plan, cube) | {"rounds": r} for cube in plan.cubes for r in plan.recipe.rounds)
    rows = [row | test for row, test in zip(labels, _tests(sums), strict=True)]
    biased = [row["rounds"] for row in rows if is_biased(row)]
    zero = [row["rounds"] for row in rows if row["verdict"] == "zero-sum"]
    if not biased:
        return Report(rows, _too_few(rows) or f"No round count shows a bias {_LEVEL}.")
    summary = f"The last bias is at {max(biased)} rounds, {_LEVEL}."
    if zero:
        summary = f"The last zero-sum is at {max(zero)} rounds. {summary}"
    return Report(rows, summary + " Sweep further." * (max(biased) == plan.recipe.rounds[-1]))


def is_biased(row: Row) -> bool:
    return bool(row["adjusted_p"] <= SIGNIFICANCE)


def _least_keys(tests: int) -> int:
    """For a zero-sum to count as one."""
    return 1 + (ceil(tests / SIGNIFICANCE) - 1).bit_length()


def _too_few(rows: list[Row]) -> str:
    least = _least_keys(len(rows))
    return f"To tell a zero-sum from chance takes {least} keys." * bool(rows[0]["keys"] < least)


def _tests(sums: Sums) -> list[Row]:
    keys = sums.shape[1]
    zeros = (keys - sums.sum(axis=1)).ravel().tolist()
    values, rows = p_values(zeros, keys), []
    otherwise = "too few keys" if keys < _least_keys(len(zeros)) else "no bias found"
    for count, p, adjusted in zip(zeros, values, holm(values), strict=True):
        verdict = {keys: "zero-sum", 0: "always 1"}.get(count, "biased")
        rows.append(
            {
                "zeros": count,
                "keys": keys,
                "p": float(p),
                "log2_p": round(float(log2(p)), 2),
                "adjusted_p": float(adjusted),
                "verdict": verdict if adjusted <= SIGNIFICANCE else otherwise,
            }
        )
    return rows
