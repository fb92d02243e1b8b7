"""The built-in ciphers, written as a user's would be: each yields its output at every clock.

A register is a list that only grows, so `b159` names `b[159]`. Capitals are its cells at clock t.
"""

from collections.abc import Generator
from itertools import count
from typing import TypeAlias

from rhomill.host.circuit import Bit, Bits

Stream: TypeAlias = Generator[Bit | Bits, None, None]


def grain128(key: Bits, iv: Bits, rounds: int, revised: bool = False) -> Stream:
    """Hell, Johansson, Maximov and Meier, 2006. Revised, it is Grain-128a's pre-output."""
    b, s = [*key], [*iv, *[1] * 31, int(not revised)]
    for t in count():
        B, S = b[t:], s[t:]
        z = S[93] ^ B[2] ^ B[15] ^ B[36] ^ B[45] ^ B[64] ^ B[73] ^ B[89]
        z ^= B[12] & (S[8] ^ B[95] & S[94 if revised else 95])
        z ^= S[13] & S[20] ^ B[95] & S[42] ^ S[60] & S[79]
        yield z
        both = S[0] ^ z if t < rounds else S[0]
        g = B[0] ^ B[26] ^ B[56] ^ B[91] ^ B[96] ^ B[3] & B[67] ^ B[11] & B[13] ^ B[17] & B[18]
        g ^= B[27] & B[59] ^ B[40] & B[48] ^ B[61] & B[65] ^ B[68] & B[84]
        if revised:
            g ^= B[88] & B[92] & B[93] & B[95] ^ B[22] & B[24] & B[25] ^ B[70] & B[78] & B[82]
        b.append(both ^ g)
        s.append(both ^ S[7] ^ S[38] ^ S[70] ^ S[81] ^ S[96])


def grainv1(key: Bits, iv: Bits, rounds: int) -> Stream:
    """Hell, Johansson and Meier, 2006, with its polynomials factored."""
    b, s = [*key], [*iv, *[1] * 16]
    for t in count():
        B, S = b[t:], s[t:]
        z = B[1] ^ B[2] ^ B[4] ^ B[10] ^ B[31] ^ B[43] ^ B[56] ^ S[25] ^ B[63]
        z ^= S[64] & (S[3] ^ B[63]) ^ S[46] & (
            S[3] & (S[25] ^ S[64]) ^ S[64] ^ B[63] & (S[3] ^ S[25] ^ S[64])
        )
        yield z
        both = S[0] ^ z if t < rounds else S[0]
        p, q, r = B[63] & B[60], B[33] & B[28] & B[21], B[52] & B[45]
        g = B[62] ^ B[60] ^ B[52] ^ B[45] ^ B[28] ^ B[21] ^ B[14] ^ B[9] ^ B[0] ^ (B[37] | B[33])
        g ^= p ^ p & B[21] & B[15] ^ (q | B[15] & B[9]) ^ r & (B[60] ^ B[37] & (p ^ q))
        g ^= B[63] & B[45] & B[28] & B[9] ^ B[60] & B[52] & B[37] & B[33]
        b.append(both ^ g)
        s.append(both ^ S[13] ^ S[23] ^ S[38] ^ S[51] ^ S[62])


def trivium(key: Bits, iv: Bits, rounds: int) -> Stream:
    """De Cannière and Preneel, 2006. The newest cell of a register is its -1."""
    a: Bits = [*[0] * 13, *key[::-1]]
    b: Bits = [*[0] * 4, *iv[::-1]]
    c: Bits = [1, 1, 1, *[0] * 108]
    while True:
        t1, t2, t3 = a[-66] ^ a[-93], b[-69] ^ b[-84], c[-66] ^ c[-111]
        yield t1 ^ t2 ^ t3
        t1 ^= a[-91] & a[-92] ^ b[-78]
        t2 ^= b[-82] & b[-83] ^ c[-87]
        t3 ^= c[-109] & c[-110] ^ a[-69]
        a.append(t3)
        b.append(t1)
        c.append(t2)
