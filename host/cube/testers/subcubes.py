"""The sums of all sub-cubes of a mother cube, from one pass over its points."""

from collections.abc import Iterator

import numpy as np

from rhomill.host.cube.job import CubePlan
from rhomill.host.cube.tally import Batch, Tally
from rhomill.host.cube.testers.sums import bit_text
from rhomill.host.cube.testers.trial import Report, Row, Testing, Trial
from rhomill.host.cube.units import Records, bits_of

_WITHOUT = (0x55555555, 0x33333333, 0x0F0F0F0F, 0x00FF00FF, 0x0000FFFF)  # variable j, in a word
_WORDS_AT_A_TIME = 1 << 14


def subcubes(trial: Trial) -> Testing:
    plan, keys = trial.plan, trial.keys()
    tally = yield Batch(plan.cubes, keys, tabulate=True)
    points = 1 << tally.dimension
    ever = np.zeros_like(tally.table[0, 0])
    always = ~ever
    for table in tally.table[0]:
        sums = moebius(table, tally.dimension)
        ever, always = ever | sums, always & sums
    zero, one = bits_of(~ever, points).view(bool), bits_of(always, points).view(bool)
    sizes, rows = np.bitwise_count(np.arange(points, dtype=np.uint32)), []
    for dimension in range(tally.dimension + 1):
        these = sizes == dimension
        zeros = these & zero
        rows.append(
            {
                "dimension": dimension,
                "subcubes": int(np.count_nonzero(these)),
                "zero_sums": int(np.count_nonzero(zeros)),
                "always_1": int(np.count_nonzero(these & one)),
                "a_zero_sum": _chosen(plan, int(zeros.argmax())) if zeros.any() else None,
            }
        )
    return Report(rows, f"On {len(keys):,} keys. `rhomill export` lists every sub-cube's sums.")


def moebius(table: Records, dimension: int) -> Records:
    """From the output at each point to the sum over the points below it, for the last axis."""
    sums = table.copy()
    for j, mask in enumerate(_WITHOUT[:dimension]):
        sums ^= (sums & mask) << (1 << j)
    for j in range(dimension - len(_WITHOUT)):
        halves = sums.reshape(-1, 2, 1 << j)
        halves[:, 1] ^= halves[:, 0]
    return sums


def subcube_rows(plan: CubePlan, tally: Tally) -> Iterator[Row]:
    """For each sub-cube, its sum under each key in turn."""
    sums = moebius(tally.table[0], tally.dimension)
    words = max(1, _WORDS_AT_A_TIME // len(sums))
    for first in range(0, sums.shape[1], words):
        block = sums[:, first : first + words]
        bits = bits_of(block, min(32 * block.shape[1], 1 << tally.dimension))
        for subset, by_key in enumerate(bits.T, 32 * first):
            yield {"cube": _chosen(plan, subset), "sums_by_key": bit_text(by_key)}


def _chosen(plan: CubePlan, subset: int) -> list[int]:
    return plan.shown(tuple(v for j, v in enumerate(plan.cubes[0].variables) if subset >> j & 1))
