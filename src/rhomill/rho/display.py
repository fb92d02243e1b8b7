"""How a rho campaign is shown: live while it runs, and as a report afterwards."""

import logging

from msgspec import structs

from rhomill.coordinator.rho.campaign import RhoCampaign
from rhomill.coordinator.rho.status import RhoStatus, rho_status
from rhomill.display import Glance, Rates, Rows, View
from rhomill.host.rho.odds import median_steps_left
from rhomill.output import YEAR, amount, counted, duration, power_of_two

log = logging.getLogger(__name__)

_GPU_RATE = 1e10  # a yardstick for the time before any worker has been measured
_COUNTS = (
    *("points", "expected_points", "stored_points", "searched_points", "chance_finished"),
    *("steps", "expected_steps", "abandoned_steps", "saved_walks", "open_matches"),
)


def status_fields(status: RhoStatus) -> dict[str, object]:
    """For JSON, in which an integer that can pass 2^53 is a string."""
    fields = structs.asdict(status)
    large = ("log", "steps", "finished_steps", "saved_steps", "abandoned_steps")
    return {"attack": "rho"} | fields | {k: str(fields[k]) for k in large if fields[k] is not None}


def status_rows(status: RhoStatus) -> Rows:
    rows = {
        "job": f"{status.job} (rho)",
        "state": status.state,
        "logarithm": "" if status.log is None else str(status.log),
        "run time": duration(status.seconds),
        **_progress(status),
        **_losses(status),
    }
    return [(label, text) for label, text in rows.items() if text]


def _losses(status: RhoStatus) -> dict[str, str]:
    survived = ", ".join(f"{n:,} {cause}" for cause, n in status.survived.items() if n)
    return {
        "saved": f"{status.saved_walks:,} walks in flight, {amount(status.saved_steps)} steps",
        "abandoned": f"{amount(status.abandoned_steps)} steps",
        "survived": survived.replace("_", " "),
    }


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


def view_of(campaign: RhoCampaign) -> View:
    warned = False

    def glance(rates: Rates) -> Glance:
        nonlocal warned
        status = rho_status(campaign, running=True)
        total = sum(rate or 0 for _, rate in rates)
        rows = [row for row in _progress(status).items() if row[1]]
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
        details = [row for row in _losses(status).items() if row[1]]
        counts = {name: float(getattr(status, name)) for name in _COUNTS}
        return Glance("steps", rows, details, counts, ("points", "expected_points"))

    return glance
