"""A rho campaign's counts."""

from msgspec import Struct

from rhomill.host.numbers import Number


class State(Struct, forbid_unknown_fields=True):
    first_seed: int
    log: Number | None = None
    seeds: int = 0  # handed out so far
    steps: int = 0
    points: int = 0  # that count
    finished_steps: int = 0  # in their walks
    searched: int = 0  # the stored points that have all been compared with each other
    searching: int = 0  # the same, after the pass that is under way
    partition: int = 0  # that the pass has reached
    repeats: int = 0
    cycles: int = 0
    exceptional: int = 0
    faulty: int = 0
