"""Feeds a campaign its lines, and gives out their answers in the same order."""

import logging
from collections.abc import Callable, Iterator
from itertools import islice
from time import monotonic

from gmpy2 import mpz

from rhomill.coordinator.ecm.campaign import EcmCampaign
from rhomill.coordinator.ecm.chunks import Chunk, digest
from rhomill.ecm.answers import Answer, SmoothPair
from rhomill.ecm.reader import Reader
from rhomill.host.errors import BadInputError

log = logging.getLogger(__name__)

_NUMBER_LINES, _PAIR_LINES = 64, 2048  # in a chunk
_TURN_SECONDS = 0.05

Show = Callable[[list[Answer | SmoothPair]], None]


class Stream:
    """A resumed run reads its input again, checks that it is the same, and repeats its answers."""

    def __init__(self, reader: Reader, show: Show) -> None:
        self.reader, self._show = reader, show
        self._read = 0  # chunks
        self._lines: list[str] = []  # of the next
        self._shown, self._entry = 0, 0  # whole chunks, and entries of the next
        self._furthest = 0, 0  # of those two, before going back
        self._printed: set[int] = set()  # the hashes of the answers up to there

    def tend(self, campaign: EcmCampaign) -> None:
        deadline = monotonic() + _TURN_SECONDS
        while monotonic() < deadline and self._feed(campaign):
            pass
        self.show(campaign, _TURN_SECONDS)

    def go_back(self, campaign: EcmCampaign) -> None:
        """Answers that were shown are about to change, so show those again that then differ."""
        for number in range(self._shown + bool(self._entry)):
            if chunk := campaign.chunks.get(number + 1, sifted=True):
                answers = islice(
                    answers_of(campaign, chunk), self._entry if number == self._shown else None
                )
                self._printed |= {hash(answer.text(json=False)) for answer in answers}
        self._furthest = max(self._furthest, (self._shown, self._entry))
        self._shown, self._entry = 0, 0

    def show(self, campaign: EcmCampaign, seconds: float, *, unfinished: bool = False) -> None:
        deadline = monotonic() + seconds
        while self._shown < self._read and monotonic() < deadline:
            if campaign.job.lpb and campaign.is_in_doubt and not unfinished:
                return  # or the pairs that an audit adds would come out of order
            chunk = campaign.chunks.get(self._shown + 1, sifted=True)
            if not chunk and unfinished and not campaign.job.lpb:
                chunk = campaign.chunks.get(self._shown + 1, sifted=False)
            if not chunk:
                return
            answers = list(answers_of(campaign, chunk, self._entry, unfinished))
            self._show([a for i, a in enumerate(answers, self._entry) if self._is_news(a, i)])
            self._entry += len(answers)
            if self._entry < len(chunk.labels):
                return
            for error in chunk.errors if self._shown >= self._furthest[0] else ():
                log.warning("%s", error)
            self._shown, self._entry = self._shown + 1, 0

    def _is_news(self, answer: Answer | SmoothPair, entry: int) -> bool:
        is_behind = (self._shown, entry) < self._furthest
        return not (is_behind and hash(answer.text(json=False)) in self._printed)

    def _feed(self, campaign: EcmCampaign) -> bool:
        """Lines leave it only once they are committed, since the disk may be full."""
        if known := campaign.chunks.origin(self._read + 1):
            self._lines += self.reader.take(known[0] - len(self._lines))
            if len(self._lines) < known[0] and not self.reader.has_ended:
                return False
            if digest(self._lines) != known[1]:
                raise BadInputError(
                    f"{campaign.database.path} holds the work on another input. Give the same "
                    "lines to resume it, or choose another --db."
                )
            self._lines = []
        elif self.reader.has_ended and not self._lines:
            if not campaign.state.input_has_ended:
                with campaign.database.transaction():
                    campaign.end_input()
            return False
        else:
            size = _PAIR_LINES if campaign.job.lpb else _NUMBER_LINES
            if not campaign.wants_lines:
                return False
            self._lines = self._lines or self.reader.take(size)
            if not self._lines:
                return False
            with campaign.database.transaction():
                taken = campaign.add_lines(self._lines)
            del self._lines[:taken]
        self._read += 1
        return True


def answers_of(
    campaign: EcmCampaign, chunk: Chunk, first: int = 0, unfinished: bool = True
) -> Iterator[Answer | SmoothPair]:
    """Unless the unfinished are wanted, they end at the first that may yet change."""
    is_in_doubt = not unfinished and campaign.is_in_doubt
    if not chunk.parts:  # it is still being sifted
        for label, parts in zip(chunk.labels, chunk.parts_from(chunk.pieces), strict=True):
            yield Answer(label, sorted(parts.primes, key=mpz), sorted(parts.composites, key=mpz), 0)
        return
    for i, label in enumerate(chunk.labels[first:], first):
        if campaign.job.lpb:
            yield SmoothPair(label, (chunk.parts[2 * i].primes, chunk.parts[2 * i + 1].primes))
            continue
        primes, left = campaign.hunt.composites.expand(chunk.parts[i])
        if not left:
            yield Answer(label, primes)
        elif unfinished or not (is_in_doubt or any(composite.is_open for composite in left)):
            least = min((composite.effort for composite in left), key=lambda effort: effort.level)
            composites = [composite.n for composite in left]
            yield Answer(label, primes, composites, round(least.level, 2), least.curves)
        else:
            return
