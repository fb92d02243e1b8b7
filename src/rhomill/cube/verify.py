"""Checks a database by summing some of its pieces again."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from msgspec import Struct, structs

from rhomill.coordinator.cube.campaign import CubeCampaign
from rhomill.host.cube.recipe import cipher_of
from rhomill.output import amount, counted
from rhomill.shuffling import shuffled
from rhomill.workers.cube.engine import Summing, summing_on
from rhomill.workers.devices.choice import choose

_REFERENCE_POINTS = 1 << 22  # a second's work, and less than compiling would take


class Verdict(Struct):
    pieces: int
    verified: int = 0
    points: int = 0
    wrong: list[str] = []

    WRONG = "these pieces are wrong, and `rhomill cube JOB --redo PIECE` sums one again"

    @property
    def samples(self) -> int:
        return self.pieces

    @property
    def answer_is_wrong(self) -> bool:
        return bool(self.wrong)

    def fields(self) -> dict[str, object]:
        return structs.asdict(self) | {"points": str(self.points)}

    def summary(self) -> str:
        return (
            f"summed {self.verified + len(self.wrong):,} of {counted(self.pieces, 'piece')} again "
            f"({amount(self.points)} IVs), {len(self.wrong):,} wrong."
        )


def verify(
    campaign: CubeCampaign,
    cipher_file: Path | None,
    threads: int,
    seed: int | None,
    should_stop: Callable[[], bool],
) -> Verdict:
    """In a random order: small pieces by the reference, and others by the kernel for any cube."""
    plan = structs.replace(campaign.setup, long=False)
    cipher = cipher_of(plan.recipe, cipher_file)
    stored = [(t, number) for t in campaign.tallies() for number in campaign.pieces.numbers(t)]
    verdict = Verdict(len(stored))

    @cache
    def summing(large: bool) -> Summing:
        return summing_on(cipher, plan, choose(["cpu"], threads, None)[0].open() if large else None)

    for place in shuffled(len(stored), seed) if stored else ():
        tally, number = stored[place]
        piece = tally.piece(number)
        records = piece.blank(plan.recipe)
        if any(should_stop() for _ in summing(piece.points > _REFERENCE_POINTS)(piece, records)):
            break
        verdict.points += piece.points
        found = campaign.pieces.get(tally, number)
        if found is not None and (found == records).all():
            verdict.verified += 1
        else:
            verdict.wrong.append(f"{tally.number}:{number}")
    return verdict
