"""How a factoring campaign is shown: live while it runs, and as a report afterwards."""

import logging

from msgspec import structs

from rhomill.coordinator.ecm.campaign import FEW, EcmCampaign
from rhomill.coordinator.ecm.status import CompositeStatus, EcmStatus, ecm_status
from rhomill.display import Glance, Rates, Rows, View
from rhomill.host.ecm.effort import sieve_is_faster
from rhomill.output import counted, duration

log = logging.getLogger(__name__)

_MOST_FOR_QUADRATIC_SIEVE = 100  # digits
_COUNTS = ("curves", "entries", "sifted", "smooth", "undecided", "bad_lines")


def status_fields(status: EcmStatus) -> dict[str, object]:
    composites = [
        structs.asdict(composite) | {"runs": [run._asdict() for run in composite.runs]}
        for composite in status.composites
    ]
    return {"attack": "ecm"} | structs.asdict(status) | {"composites": composites}


def status_rows(status: EcmStatus) -> Rows:
    head = [("job", f"{status.job} (ecm)"), ("state", status.state)]
    return [*head, ("run time", duration(status.seconds)), *_progress(status)]


def view_of(campaign: EcmCampaign) -> View:
    advised: set[str] = set()

    def glance(_rates: Rates) -> Glance:
        status = ecm_status(campaign, running=True)
        for composite in status.composites if status.entries <= FEW else []:
            if composite.n not in advised and _advise(composite):
                advised.add(composite.n)
        unit = "curves" if status.sifted == status.entries else "pairs" if status.lpb else "numbers"
        factors = [("factor", prime) for prime in campaign.hunt.composites.latest_primes(FEW)]
        counts = {name: float(getattr(status, name)) for name in _COUNTS}
        charted = ("sifted", "entries") if status.lpb or status.entries > FEW else ("curves",)
        return Glance(unit, _progress(status), factors, counts, charted)

    return glance


def conclude(status: EcmStatus) -> None:
    if status.lpb:
        log.info(
            "%s: %s smooth, and %s dropped undecided when the effort ran out.",
            counted(status.sifted, "pair"),
            f"{status.smooth:,}",
            f"{status.undecided:,}",
        )
    for composite in status.composites if status.entries <= FEW else []:
        log.info("%s: %s.", _name(composite), _standing(composite))
        for family, b1, b2, curves in composite.runs:
            log.info("  %s with B1 = %d and B2 = %d", counted(curves, f"{family} curve"), b1, b2)
        _advise(composite)


def _progress(status: EcmStatus) -> Rows:
    rows = [("curves", f"{status.curves:,}")] if status.curves else []
    if status.lpb or status.entries > FEW:
        found = f", {status.smooth:,} smooth, {status.undecided:,} undecided" * bool(status.lpb)
        rows.append(("sifted", f"{status.sifted:,} of {status.entries:,} read{found}"))
    if status.bad_lines:
        rows.append(("bad lines", f"{status.bad_lines:,}"))
    return rows + [(_name(composite), _standing(composite)) for composite in status.composites]


def _name(composite: CompositeStatus) -> str:
    return f"{composite.n[:8]}… ({len(composite.n):,} digits)"


def _standing(composite: CompositeStatus) -> str:
    chances = ", ".join(f"{p:.0%} at {size} digits" for size, p in composite.chance_missed.items())
    return f"level t{composite.level:.1f}; a factor was missed with chance {chances}"


def _advise(composite: CompositeStatus) -> bool:
    if is_due := sieve_is_faster(composite.level, size := len(composite.n)):
        sieve = "quadratic sieve (YAFU, Msieve)"
        sieve = sieve if size <= _MOST_FOR_QUADRATIC_SIEVE else "number field sieve (CADO-NFS)"
        log.info("A %s would now be faster on %s.", sieve, composite.n)
    return is_due
