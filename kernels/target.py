"""What the code generator needs to know about each kind of device."""

import re
from collections.abc import Iterable
from importlib.resources import files

from msgspec import Struct, structs


class Target(Struct, frozen=True):
    language: str  # names the header in primitives/
    lanes: int  # bits in a word
    registers: int  # words that a circuit may keep live; the compiler needs a few more
    three_input_logic: bool = False
    in_order: bool = False  # it stalls on a load that was not issued early, as GPUs do
    group: int = 1  # threads whose arrays are interleaved, so that their accesses coalesce
    fast_words: int = 0  # of on-chip memory, for each thread

    def source(self, *parts: str, **constants: int) -> str:
        """A whole program: the constants, this target's primitives, and then the parts."""
        constants |= {"LANES": self.lanes, "GROUP": self.group, "FAST_WORDS": self.fast_words}
        defines = [f"#define {name} {value:d}" for name, value in constants.items()]
        primitives = [header(f"primitives/{name}.h") for name in (self.language, "shared")]
        return "\n".join([*defines, *primitives, *parts])

    def buffer_bytes(self, threads: int, words_each: int) -> int:
        """The size of a buffer that `OWN` shares out."""
        return (threads + -threads % self.group) * words_each * self.lanes // 8


def flags_line(flags: Iterable[str]) -> str:
    """Makes a CPU's source ask for instruction sets beyond its target's."""
    return f"// Flags: {' '.join(flags)}"


def flags_in(source: str) -> list[str]:
    return " ".join(re.findall(r"^// Flags: (.*)", source, re.MULTILINE)).split()


def header(name: str) -> str:
    return (files("rhomill.kernels") / name).read_text(encoding="utf-8")


AVX512 = Target("cpu", lanes=512, registers=30, three_input_logic=True)
AVX2 = Target("cpu", lanes=256, registers=15)
PLAIN = Target("cpu", lanes=128, registers=14)
# Four warps of 448 words a thread fill the shared memory of one of Hopper's multiprocessors.
CUDA = Target("cuda", 32, 220, three_input_logic=True, in_order=True, group=32, fast_words=448)
# Other GPUs have no room for a product, and use that memory as a cache instead.
CUDA_SMALL = structs.replace(CUDA, fast_words=64)
OPENCL_GPU = Target("opencl", lanes=32, registers=110, in_order=True, group=64)
OPENCL_CPU = Target("opencl", lanes=32, registers=12)
