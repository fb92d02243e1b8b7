"""After a merge: compares all points, and retraces the matches on this machine."""

import logging

from rhomill.coordinator.rho.campaign import RhoCampaign
from rhomill.host.rho.units import Retraced
from rhomill.workers.rho.tracers import PackedTracer, Retracing

log = logging.getLogger(__name__)

_SECONDS_A_COMMIT = 5


def settle(campaign: RhoCampaign) -> None:
    database, is_busy = campaign.database, True
    while is_busy and not campaign.finished:
        with database.transaction():
            is_busy = _retrace(campaign) or campaign.store.search(_SECONDS_A_COMMIT, at_once=True)
            database.save_state(campaign.state)


def _retrace(campaign: RhoCampaign) -> bool:
    """False if there is no match left."""
    for retrace, _ in campaign.matches.open():
        log.info("Retracing two walks that end at one hash.")
        tracer, points = PackedTracer(campaign.walk), campaign.matches.points(retrace.match)
        assert points is not None
        first, second = retracings = [Retracing(tracer, point) for point in points]
        for number, retracing in zip(
            campaign.matches.numbers(retrace.match), retracings, strict=True
        ):
            while not retracing.advance():
                pass
            if not retracing.confirms_point():
                log.warning("Point %d is not its walk's end, and is set aside.", number)
                campaign.store.discard(number)
        counts = first.counts.tolist(), second.counts.tolist()
        campaign.accept_retrace(Retraced(retrace.match, counts))
        return True
    return campaign.matches.are_open
