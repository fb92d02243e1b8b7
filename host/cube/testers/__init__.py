"""A tester asks for batches of sums, one after another, and ends with a report.

It draws nothing but from the seed, so that running it again over stored sums resumes it.
"""

from collections.abc import Callable

from rhomill.host.cube.job import CubePlan, Tester
from rhomill.host.cube.testers import bias, claims, search, subcubes, sums, superpolys
from rhomill.host.cube.testers.trial import Testing, Trial

_TESTERS: dict[Tester, Callable[[Trial], Testing]] = {
    Tester.SUMS: sums.sums,
    Tester.ZERO_SUM: bias.balance,
    Tester.BALANCE: bias.balance,
    Tester.SWEEP: bias.sweep,
    Tester.CONSTANCY: superpolys.constancy,
    Tester.LINEARITY: superpolys.linearity,
    Tester.NEUTRALITY: superpolys.neutrality,
    Tester.RECOVER: superpolys.recover,
    Tester.CLAIMS: claims.claims,
    Tester.SUBCUBES: subcubes.subcubes,
    Tester.SEARCH: search.search,
}


def start_tester(plan: CubePlan, seed: int) -> Testing:
    return _TESTERS[plan.test](Trial(plan, seed))
