"""Where a factoring campaign stands."""

from math import ceil

from msgspec import Struct

from rhomill.coordinator.ecm.campaign import FEW, EcmCampaign
from rhomill.coordinator.ecm.composites import Composite
from rhomill.host.ecm.effort import Run


class CompositeStatus(Struct, frozen=True):
    n: str
    level: float
    chance_missed: dict[int, float]  # by digits, about the level
    runs: tuple[Run, ...]


class EcmStatus(Struct, frozen=True):
    """docs/ecm.md defines each count."""

    job: str
    state: str
    seconds: float
    lpb: tuple[int, int] | None
    entries: int
    sifted: int
    bad_lines: int
    smooth: int
    undecided: int
    kernel_share: float | None
    curves: int
    composites: list[CompositeStatus]


def composite_status(composite: Composite) -> CompositeStatus:
    effort = composite.effort
    above = max(15, 5 * ceil(round(effort.level, 3) / 5))
    missed = {size: effort.chance_missed(size) for size in (above - 5, above, above + 5)}
    return CompositeStatus(composite.n, round(effort.level, 2), missed, effort.runs)


def ecm_status(campaign: EcmCampaign, running: bool) -> EcmStatus:
    database, state, select = campaign.database, campaign.state, campaign.hunt.composites.select
    left = select("parts IS NULL LIMIT ?" if state.entries <= FEW else "open LIMIT ?", FEW)
    return EcmStatus(
        job=database.name,
        state="finished" if campaign.finished else "running" if running else "stopped",
        seconds=database.seconds,
        lpb=campaign.job.lpb,
        entries=state.entries,
        sifted=state.sifted,
        bad_lines=state.bad_lines,
        smooth=state.smooth,
        undecided=state.undecided,
        kernel_share=state.kernel_seconds / state.sifting_seconds if state.kernel_seconds else None,
        curves=state.curves,
        composites=[*map(composite_status, left)],
    )
