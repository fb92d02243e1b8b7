"""Whether sums are zero, or at least unbalanced, over many keys."""

from gmpy2 import log2

from rhomill.host.cube.testers.statistics import SIGNIFICANCE, holm, p_values
from rhomill.host.cube.testers.trial import Report, Row, Sums, Testing, Trial, label, sum_all

_LEVEL = f"at the {SIGNIFICANCE:.0%} level, after Holm's correction"


def balance(trial: Trial) -> Testing:
    sums = yield from sum_all(trial.plan.cubes, trial.keys())
    labels = (row for row, _, _ in trial.labelled(sums))
    rows = [row | test for row, test in zip(labels, _tests(sums), strict=True)]
    biased = sum(row["verdict"] != "no bias found" for row in rows)
    zero = sum(row["verdict"] == "zero-sum" for row in rows)
    return Report(rows, f"Biased {_LEVEL}: {biased:,} of {len(rows):,}. Zero-sums: {zero:,}.")


def sweep(trial: Trial) -> Testing:
    plan = trial.plan
    sums = yield from sum_all(plan.cubes, trial.keys())
    labels = (label(plan, cube) | {"rounds": r} for cube in plan.cubes for r in plan.recipe.rounds)
    rows = [row | test for row, test in zip(labels, _tests(sums), strict=True)]
    biased = [row["rounds"] for row in rows if row["verdict"] != "no bias found"]
    zero = [row["rounds"] for row in rows if row["verdict"] == "zero-sum"]
    if not biased:
        return Report(rows, f"No round count shows a bias {_LEVEL}.")
    summary = f"The last bias is at {max(biased)} rounds, {_LEVEL}."
    if zero:
        summary = f"The last zero-sum is at {max(zero)} rounds. {summary}"
    return Report(rows, summary + " Sweep further." * (max(biased) == plan.recipe.rounds[-1]))


def _tests(sums: Sums) -> list[Row]:
    keys = sums.shape[1]
    zeros = (keys - sums.sum(axis=1)).ravel().tolist()
    values, rows = p_values(zeros, keys), []
    for count, p, adjusted in zip(zeros, values, holm(values), strict=True):
        verdict = {keys: "zero-sum", 0: "always 1"}.get(count, "biased")
        rows.append(
            {
                "zeros": count,
                "keys": keys,
                "p": float(p),
                "log2_p": round(float(log2(p)), 2),
                "adjusted_p": float(adjusted),
                "verdict": verdict if adjusted <= SIGNIFICANCE else "no bias found",
            }
        )
    return rows
