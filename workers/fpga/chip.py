"""A chip at the end of a link, once it has shown that it holds the right design."""

from collections.abc import Iterator
from time import sleep
from typing import Generic

from rhomill.fpga_bitstreams import protocol
from rhomill.fpga_bitstreams.design import Design, Shape
from rhomill.fpga_bitstreams.protocol import SHELL, Label, from_words
from rhomill.host.errors import RhomillError
from rhomill.workers.fpga.link import Link

_POLL_SECONDS = 0.001


class Chip(Generic[Shape]):
    def __init__(self, link: Link, design: Design[Shape]) -> None:
        """The chip's shape need not be that of `design`."""
        self.link, label = link, link.read(SHELL, 0, Label.END)
        advice = "Load one from `rhomill fpga build JOB`."
        if label[Label.VERSION] != protocol.VERSION:
            raise RhomillError(
                f"its bitstream speaks protocol {label[Label.VERSION]}, and this rhomill speaks "
                f"{protocol.VERSION}. {advice}"
            )
        if (found := from_words(label[Label.HASH : Label.SHAPE])) != design.hash:
            raise RhomillError(
                f"its bitstream has design {found:032x}, but this {design.attack} job needs "
                f"{design.hash:032x}. {advice}"
            )
        kind = type(design.shape)
        self.shape: Shape = kind(*label[Label.SHAPE :][: len(kind.__struct_fields__)])
        self.cores = range(label[Label.CORES])
        self.finish()  # whatever an earlier worker left running

    def busy_cores(self) -> set[int]:
        mask = from_words(self.link.read(SHELL, Label.BUSY, Label.END - Label.BUSY))
        return {core for core in self.cores if mask >> core & 1}

    def cycles(self) -> int:
        """Those in which any core has been busy, modulo 2^32."""
        return self.link.read(SHELL, Label.CYCLES, 1)[0]

    def waiting(self) -> Iterator[None]:
        """Pauses until every core is idle."""
        while self.busy_cores():
            yield
            self.rest()

    def finish(self) -> None:
        for _ in self.waiting():
            pass

    def rest(self) -> None:
        sleep(_POLL_SECONDS)
