"""Where a rho campaign stands."""

from msgspec import Struct

from rhomill.coordinator.rho.campaign import RhoCampaign
from rhomill.host.rho.collision import Miss
from rhomill.host.rho.odds import chance_finished


class RhoStatus(Struct, frozen=True):
    """docs/rho.md defines each count."""

    job: str
    state: str
    log: int | None
    seconds: float
    threshold: int | None
    points: int
    stored_points: int
    searched_points: int
    expected_points: float
    chance_finished: float
    steps: int
    expected_steps: float
    finished_steps: int
    saved_walks: int
    saved_steps: int
    abandoned_steps: int
    open_matches: int
    survived: dict[str, int]


def rho_status(campaign: RhoCampaign, running: bool) -> RhoStatus:
    database, state, identity = campaign.database, campaign.state, campaign.setup.identity
    saved_walks, saved_steps = campaign.checkpoints.totals()
    unsaved = database.value(
        "SELECT total(unsaved) FROM workers CROSS JOIN rho_workers ON id = worker WHERE present"
    )
    in_flight = saved_steps + (int(unsaved) if running else 0)
    outcomes = dict(database.rows("SELECT outcome, count(*) FROM rho_matches GROUP BY outcome"))
    expected = campaign.problem.expected_steps
    return RhoStatus(
        job=database.name,
        state="solved" if campaign.finished else "running" if running else "stopped",
        log=state.log,
        seconds=round(database.seconds, 3),
        threshold=identity.threshold if identity else None,
        points=state.points,
        stored_points=len(campaign.points),
        searched_points=state.searched,
        expected_points=state.steps * campaign.walk.points_per_step if identity else 0,
        chance_finished=chance_finished(state.finished_steps, expected),
        steps=state.steps,
        expected_steps=expected,
        finished_steps=state.finished_steps,
        saved_walks=saved_walks,
        saved_steps=saved_steps,
        abandoned_steps=max(0, state.steps - state.finished_steps - in_flight),
        open_matches=0 if campaign.finished else outcomes.get(None, 0),
        survived={
            "repeat": state.repeats,
            "cycle": state.cycles,
            "exceptional": state.exceptional,
            "faulty": state.faulty,
            **{miss.value: outcomes.get(miss, 0) for miss in Miss},
        },
    )
