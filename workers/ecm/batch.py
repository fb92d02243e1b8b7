"""Curves on one number, taken through their stages in pieces, between which they can be saved."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rhomill.host.ecm.chains import SEGMENT, spans
from rhomill.host.ecm.family import Family
from rhomill.host.ecm.pairing import SPAN
from rhomill.host.ecm.reference import FoundError, suyama_sigma
from rhomill.host.ecm.rows import pack, unpack
from rhomill.host.ecm.savefile import Residue
from rhomill.host.ecm.units import Progress
from rhomill.workers.ecm.mill import Curves, Finds, Mill
from rhomill.workers.ecm.steps import Steps


class Find(NamedTuple):
    stage: int
    divisor: int


class Batch:
    def __init__(self, mill: Mill, n: int, family: Family, parameters: Sequence[int]) -> None:
        self.mill, self.n, self.family, self.parameters = mill, n, family, parameters
        fits = isinstance(parameters, range) and parameters.stop < 1 << 64
        self.curves = Curves.of(family, [n], parameters if fits else [p % n for p in parameters])
        self.b1 = self.b2 = self.finished = 0  # as in `Progress`; B1 is 0 before the start
        self.finds: dict[int, Find] = {}
        self.void: set[int] = set()

    @classmethod
    def resumed(cls, mill: Mill, n: int, residues: Sequence[Residue]) -> "Batch":
        """They share a family and B1, and n divides their N."""
        first = residues[0]
        batch = cls(mill, n, first.family, [residue.parameter for residue in residues])
        points = np.zeros_like(batch.curves.points)
        points[:, 0] = pack([residue.x % n for residue in residues], points.shape[-1])
        batch.curves, batch.b1 = batch.curves.at(points), first.b1
        return batch

    def __len__(self) -> int:
        return len(self.curves)

    @property
    def is_spent(self) -> bool:
        return len(self.void) == len(self)

    def progress(self) -> Progress:
        points = self.curves.points.tobytes()
        return Progress(self.b1, self.b2, self.finished, points, sorted(self.void))

    def restore(self, progress: Progress) -> None:
        points = np.frombuffer(progress.points, "<u8").reshape(self.curves.points.shape)
        self.curves, self.void = self.curves.at(points), set(progress.void)
        self.b1, self.b2, self.finished = progress.b1, progress.b2, progress.finished

    def residue(self, lane: int) -> Residue | None:
        """As GMP-ECM knows it, so an Edwards curve gives its twin. A lane with a find has none."""
        family, parameter = self.family, self.parameters[lane]
        try:
            if family is Family.EDWARDS:
                family, parameter = Family.PARAM_0, suyama_sigma(parameter, self.n)
        except FoundError as found:
            self.note(1, {lane: int(found.divisor)})
        [x] = unpack(self.curves.points[lane, 0])
        return None if lane in self.void else Residue(family, parameter, self.b1, self.n, x)

    def residues(self) -> Iterator[Residue]:
        return filter(None, map(self.residue, range(len(self))))

    def witnesses(self) -> bytes:
        return self.curves.points[:, 0, 0].astype("<u4").tobytes()

    def stage1(self, b1: int) -> Steps[None]:
        if not self.b1:
            self.curves, finds = yield from self.mill.start(self.curves)
            self.note(1, finds)
            self.b1 = 1
        for low, high in spans(self.b1, b1, SEGMENT):
            if self.is_spent:
                return
            self.curves, finds = yield from self.mill.stage1(self.curves, low, high)
            self.note(1, finds)
            self.b1 = high

    def stage2(self, least: int, b2: int) -> Steps[None]:
        for low, high in spans(max(least, self.b2), b2, SPAN):
            if self.is_spent:
                return
            self.note(2, (yield from self.mill.stage2(self.curves, low, high)))
            self.b2 = high

    def note(self, stage: int, finds: Finds) -> None:
        for lane in sorted(finds.keys() - self.void):
            self.finds[lane] = Find(stage, finds[lane])
        self.void |= finds.keys()

    def sample(self) -> Curves:
        """As many of its curves as the mill runs at once."""
        return self.curves[: self.mill.lanes(self.curves.bits)]
