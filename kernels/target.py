"""What the code generator needs to know about each kind of device."""

from importlib.resources import files

from msgspec import Struct


class Target(Struct, frozen=True):
    language: str  # names the header in primitives/
    lanes: int  # bits in a word
    registers: int  # words that a circuit may keep live
    three_input_logic: bool
    group: int = 1  # threads whose arrays are interleaved, so that their accesses coalesce

    def source(self, *parts: str, **constants: int) -> str:
        """A whole program: the constants, this target's primitives, and then the parts."""
        constants |= {"LANES": self.lanes, "GROUP": self.group}
        defines = [f"#define {name} {value:d}" for name, value in constants.items()]
        primitives = [header(f"primitives/{name}.h") for name in (self.language, "shared")]
        return "\n".join([*defines, *primitives, *parts])


def header(name: str) -> str:
    return (files("rhomill.kernels") / name).read_text(encoding="utf-8")


# Each leaves a few registers free for the compiler's temporaries and addresses.
AVX512 = Target("cpu", lanes=512, registers=30, three_input_logic=True)
AVX2 = Target("cpu", lanes=256, registers=15, three_input_logic=False)
PLAIN = Target("cpu", lanes=128, registers=14, three_input_logic=False)
CUDA = Target("cuda", lanes=32, registers=200, three_input_logic=True, group=32)
OPENCL = Target("opencl", lanes=32, registers=100, three_input_logic=False, group=64)
