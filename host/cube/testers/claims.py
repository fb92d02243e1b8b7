"""Checks a table of cubes and their claimed superpolys."""

import numpy as np

from rhomill.host.cube.notation import key_text, polynomial_text
from rhomill.host.cube.tally import Batch
from rhomill.host.cube.testers.trial import Report, Testing, Trial, evaluate, label


def claims(trial: Trial) -> Testing:
    plan, rows = trial.plan, []
    for cube, claim in zip(plan.cubes, plan.claims, strict=True):
        keys = trial.keys()
        if claim.superpoly and not plan.given_keys:
            # A monomial of high degree is 0 on nearly all keys, so every second key turns one on.
            for turn, i in enumerate(range(1, len(keys), 2)):
                keys[i] |= sum(1 << bit for bit in claim.superpoly[turn % len(claim.superpoly)])
        tally = yield Batch([cube], keys)
        sums = tally.sums[0, :, plan.recipe.rounds.index(claim.rounds)]
        wrong = np.flatnonzero(sums != evaluate(claim.superpoly, keys))
        witness = key_text(keys[wrong[0]], plan.recipe.key_bits) if len(wrong) else None
        rows.append(
            label(plan, cube)
            | {
                "rounds": claim.rounds,
                "agree": len(keys) - len(wrong),
                "keys": len(keys),
                "counterexample": witness,
                "superpoly": polynomial_text(claim.superpoly, plan.first_index),
            }
        )
    held = sum(row["counterexample"] is None for row in rows)
    hint = " Check first_index, the rounds and iv_ones." * (not held)
    return Report(rows, f"Claims that hold on every key: {held:,} of {len(rows):,}.{hint}")
