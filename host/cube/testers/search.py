"""Grows a cube a bit at a time, for the longest run of rounds whose sums are all zero."""

import numpy as np

from rhomill.host.cube.recipe import Cube
from rhomill.host.cube.tally import Batch
from rhomill.host.cube.testers.trial import Report, Sums, Testing, Trial, label

_TIE_ROUNDS = 32  # a tie goes to the cube with most zero sums in this many rounds after its run


def search(trial: Trial) -> Testing:
    plan, rounds, rows = trial.plan, trial.plan.recipe.rounds, []
    cube = plan.cubes[0]

    def reach(sums: Sums) -> int | None:
        return rounds[run - 1] if (run := _score(sums)[0]) else None

    while len(cube.variables) < plan.dimension:
        unused = sorted({*range(plan.recipe.iv_bits)} - {*cube.variables, *cube.ones})
        grown = [Cube((*cube.variables, bit), cube.ones) for bit in unused]
        tally = yield Batch(grown, trial.keys())
        cube, sums = max(zip(grown, tally.sums, strict=True), key=lambda pair: _score(pair[1]))
        # The best of many flatters its own keys.
        again = (yield Batch([cube], trial.keys())).sums[0]
        rows.append(
            {"dimension": len(cube.variables), "zero_through": reach(sums)}
            | {"on_fresh_keys": reach(again), **label(plan, cube)}
        )
    if (last := rows[-1]["on_fresh_keys"]) is None:
        return Report(rows, f"No zero-sum was found at {rounds[0]} rounds. Start the sweep lower.")
    return Report(rows, f"On {plan.key_count:,} fresh keys, its sums are 0 through {last} rounds.")


def _score(sums: Sums) -> tuple[int, int]:
    ones = sums.sum(axis=0, dtype=np.int64)
    run = int(np.append(ones, 1).astype(bool).argmax())
    return run, -int(ones[run : run + _TIE_ROUNDS].sum())
