"""A factoring campaign's counts."""

from msgspec import Struct

from rhomill.host.ecm.family import Family


class State(Struct, forbid_unknown_fields=True):
    next_parameter: int
    done: float | None = None  # these two may change from run to run
    to: float | None = None
    input_has_ended: bool = False
    lines: int = 0
    bad_lines: int = 0
    entries: int = 0  # numbers or pairs
    sifted: int = 0
    smooth: int = 0
    undecided: int = 0
    sifting_seconds: float = 0
    kernel_seconds: float = 0
    curves: int = 0

    def take_parameters(self, family: Family, count: int) -> int:
        """The first of some that follow each other."""
        if self.next_parameter + count > family.parameters.stop:
            self.next_parameter = family.parameters.start
        self.next_parameter += count
        return self.next_parameter - count
