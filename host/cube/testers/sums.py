"""The sums themselves."""

from collections.abc import Iterator

import numpy as np

from rhomill.host.cube.job import CubePlan
from rhomill.host.cube.notation import key_text
from rhomill.host.cube.tally import Batch, Tally
from rhomill.host.cube.testers.trial import Report, Row, Sums, Testing, Trial, by_dimension, label


def sums(trial: Trial) -> Testing:
    plan, keys = trial.plan, trial.keys()
    rows: dict[int, list[Row]] = {}
    for places in by_dimension(plan.cubes):
        finished = sum_rows(plan, (yield Batch([plan.cubes[place] for place in places], keys)))
        rows |= {place: [next(finished) for _ in keys] for place in places}
    return Report([row for place in sorted(rows) for row in rows[place]])


def sum_rows(plan: CubePlan, tally: Tally) -> Iterator[Row]:
    """For each sum that is finished. The score counts the zeros among a sum and its sub-sums."""
    labels = [label(plan, c) | {"iv_ones": plan.shown(c.ones)} for c in tally.batch.cubes]
    shifts = np.arange(tally.dimension, dtype=np.uint64)[:, None]
    for c, k in tally.finished():
        key = key_text(tally.batch.keys[k], plan.recipe.key_bits)
        row = labels[c] | {"key": key, "sums": bit_text(tally.sums[c, k])}
        if plan.recipe.sub_sums:
            halves = (tally.sub_sums[c, k] >> shifts & 1).astype(np.uint8)
            row["score"] = (tally.dimension + 1 - halves.sum(axis=0) - tally.sums[c, k]).tolist()
            row["sub_sums"] = dict(zip(map(str, row["cube"]), map(bit_text, halves), strict=True))
        yield row


def bit_text(bits: Sums) -> str:
    return (bits + ord("0")).tobytes().decode()
