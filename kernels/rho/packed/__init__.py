"""The walk on 64-bit limbs, with carry-less multiplication."""
