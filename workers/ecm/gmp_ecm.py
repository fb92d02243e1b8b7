"""GMP-ECM as an outside program, whose polynomial stage 2 wins at large bounds."""

import shutil
import subprocess
from contextlib import suppress
from functools import cache
from subprocess import PIPE

from gmpy2 import mpz

from rhomill.host.ecm.savefile import Residue
from rhomill.host.errors import RhomillError

_FOUND_N = 8


@cache
def find_gmp_ecm() -> str | None:
    """A link from `ecm` to rhomill-ecm is not it, and refuses this flag."""
    for path in filter(None, map(shutil.which, ("ecm", "gmp-ecm"))):
        with suppress(OSError):
            probe = [path, "-printconfig"]
            if not subprocess.run(probe, stdin=subprocess.DEVNULL, capture_output=True).returncode:
                return path
    return None


class OutsideStage2:
    """One process for one curve: given several, GMP-ECM skips those that follow a find."""

    def __init__(self, residue: Residue, low: int, high: int, megabytes: int) -> None:
        self._n = residue.n
        bounds = [str(residue.b1), f"{low}-{high}"]
        command = [str(find_gmp_ecm()), "-q", "-maxmem", str(megabytes), "-resume", "-", *bounds]
        self._process = subprocess.Popen(
            command, stdin=PIPE, stdout=PIPE, stderr=subprocess.STDOUT, text=True
        )
        self._input: str | None = residue.line()

    def divisor(self, timeout: float | None) -> int | None:
        """1 for no find, and None while it runs."""
        given, self._input = self._input, None
        try:
            output, _ = self._process.communicate(given, timeout)
        except subprocess.TimeoutExpired:
            return None
        status = self._process.returncode
        if status in (0, _FOUND_N):
            return self._n if status else 1
        word = "".join(output.split()[:1])
        if word.isdecimal() and 1 < (divisor := mpz(word)) < self._n and self._n % divisor == 0:
            return int(divisor)
        raise RhomillError(f"GMP-ECM ended with status {status}: {output.strip()[:200]}")

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
