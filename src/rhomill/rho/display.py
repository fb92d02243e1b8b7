"""How a rho campaign is shown: live while it runs, and as a report afterwards."""

import logging
from collections.abc import Callable

from msgspec import structs

from rhomill.coordinator.rho.campaign import RhoCampaign
from rhomill.coordinator.rho.status import RhoStatus, rho_status
from rhomill.display import Rates, Rows, rate_rows
from rhomill.host.rho.odds import median_steps_left
from rhomill.output import YEAR, amount, counted, duration, power_of_two

log = logging.getLogger(__name__)

_GPU_RATE = 1e10  # a yardstick for the time before any worker has been measured


def status_fields(status: RhoStatus) -> dict[str, object]:
    """For JSON, in which an integer that can pass 2^53 is a string."""
    fields = structs.asdict(status)
    large = ("log", "steps", "finished_steps", "saved_steps", "abandoned_steps")
    return {"attack": "rho"} | fields | {k: str(fields[k]) for k in large if fields[k] is not None}


def status_rows(status: RhoStatus) -> Rows:
    survived = ", ".join(f"{n:,} {cause}" for cause, n in status.survived.items() if n)
    rows = {
        "job": f"{status.job} (rho)",
        "state": status.state,
        "logarithm": "" if status.log is None else str(status.log),
        "run time": duration(status.seconds),
        **_progress(status),
        "saved": f"{status.saved_walks:,} walks in flight, {amount(status.saved_steps)} steps",
        "abandoned": f"{amount(status.abandoned_steps)} steps",
        "survived": survived.replace("_", " "),
    }
    return [(label, text) for label, text in rows.items() if text]


def _progress(status: RhoStatus) -> dict[str, str]:
    return {
        "steps": f"{amount(status.steps)} of {amount(status.expected_steps)} expected",
        "points": f"{status.points:,}, with about {status.expected_points:,.0f} due",
        "chance of having finished": f"{100 * status.chance_finished:.3g}%",
        "matches to retrace": f"{status.open_matches:,}" if status.open_matches else "",
    }


def introduce(campaign: RhoCampaign) -> None:
    status = rho_status(campaign, running=True)
    log.info(
        "%s: about %s steps, with a point every %s. The database is %s.",
        status.job,
        power_of_two(status.expected_steps),
        power_of_two(1 / campaign.walk.points_per_step),
        campaign.database.path,
    )
    if status.steps:
        log.info(
            "Resuming %s and %s.",
            counted(status.points, "point"),
            counted(status.saved_walks, "walk"),
        )
    if (seconds := _seconds_left(status, _GPU_RATE)) > YEAR:
        log.info("This will take years: %s even at 10^10 steps a second.", duration(seconds))


def _seconds_left(status: RhoStatus, rate: float) -> float:
    return median_steps_left(status.finished_steps, status.expected_steps) / rate


def live_rows(campaign: RhoCampaign) -> Callable[[Rates], Rows]:
    warned = False

    def rows_for(rates: Rates) -> Rows:
        nonlocal warned
        status = rho_status(campaign, running=True)
        total = sum(rate or 0 for _, rate in rates)
        rows = rate_rows(rates, "steps/s")
        rows += [row for row in _progress(status).items() if row[1]]
        if total:
            left = _seconds_left(status, total)
            rows.append(("median time left", duration(left)))
            if left > YEAR and not warned and all(rate for _, rate in rates):
                warned = True
                log.info(
                    "At %s steps/s the median time left is %s. Ctrl-C saves the work so far.",
                    amount(total),
                    duration(left),
                )
        return rows

    return rows_for
