"""Known answers, and running cube jobs without processes."""

import json
from functools import partial
from pathlib import Path
from random import Random

import msgspec

from rhomill.host.cube import reference
from rhomill.host.cube.cipher import find_cipher
from rhomill.host.cube.job import CubeJob
from rhomill.host.cube.planning import plan_job
from rhomill.host.cube.tally import Tally
from rhomill.host.cube.testers import start_tester
from rhomill.host.jobs import load_job

KNOWN = json.loads((Path(__file__).parents[1] / "data" / "cube_answers.json").read_text())
DINUR = msgspec.to_builtins(load_job("dinur-2011")[1])
KEY = "0123456789abcdef123456789abcdef0"

# Small enough that superpolys can be read off it. Its output is a polynomial of the key's and IV's.
POLYNOMIAL = """
KEY_BITS, IV_BITS, ROUNDS = 44, 8, 1

def cipher(k, v, rounds):
    dense = 1
    for bit in k[4:]:
        dense &= bit
    while True:
        yield (
            v[0] & v[1] & (k[1] ^ ~k[7])
            ^ v[2] & v[3] & (k[2] & k[9] ^ k[3] ^ v[7] & k[5])
            ^ v[4] & v[5] & k[0] & k[1] & k[2]
            ^ v[0] & v[6]
            ^ v[1] & v[6] & dense
        )
"""


def random_cipher(seed):
    """With every kind of gate, constants, repeated outputs, and inputs as outputs."""
    random, lines = Random(seed), ["KEY_BITS, IV_BITS, ROUNDS = 5, 19, 1", "def cipher(k, v, _):"]
    lines.append("    x = [0, 1, *k, *v]")
    for size in range(26, 150):
        a, b, c, d = (f"x[{random.randrange(size)}]" for _ in range(4))
        forms = [f"{a} ^ {b} & {c} ^ {d}", f"~({a} | {b}) ^ {c}", f"{a} & ~{b} & {c}", f"{a} ^ {b}"]
        lines.append(f"    x.append({random.choice([*forms, f'{a} ^ {b} ^ {a} ^ 1'])})")
    Path("random.py").write_text("\n".join([*lines, "    yield x[:9] + x[-30:] + x[-2:]"]))
    return {"cipher": "random.py", "rounds": 0}


def planned(**keys):
    job = msgspec.convert({"attack": "cube", "cipher": "grain128"} | keys, CubeJob)
    cipher = find_cipher(job.cipher, Path())
    return cipher, plan_job(job, cipher)


def only(case, *names):
    return {name: case[name] for name in names if name in case}


def known_job(case):
    return only(case, "cipher", "rounds", "cube", "iv_ones", "key", "dynamic") | {"output_bits": 32}


def report_of(seed=0, kernel=None, piece_bits=None, **keys):
    """By the reference, unless `kernel` makes one from the cipher and the plan."""
    cipher, plan = planned(**keys)
    plan = msgspec.structs.replace(plan, piece_bits=piece_bits or plan.piece_bits)
    sum_piece = partial(reference.sum_piece, cipher, plan.recipe)
    if kernel:
        sum_piece = kernel(cipher, plan).sum_piece
    tester, tally = start_tester(plan, seed), None
    try:
        while True:
            tally = Tally(plan, 0, tester.send(tally))
            for number in range(tally.count):
                tally.add(number, sum_piece(tally.piece(number)))
    except StopIteration as end:
        return end.value


def write_job(name="job.toml", **keys):
    def text(value):
        if isinstance(value, dict):
            return "{ " + ", ".join(f"{k} = {text(v)}" for k, v in value.items()) + " }"
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(text, value))}]"
        return json.dumps(value)

    keys = {"attack": "cube", "cipher": "grain128"} | keys
    Path(name).write_text("".join(f"{k} = {text(v)}\n" for k, v in keys.items() if v is not None))
    return name


def near(count, keys, known, known_keys):
    """Whether two samples agree to four standard errors."""
    share = (count + known) / (keys + known_keys)
    error = (share * (1 - share) * (1 / keys + 1 / known_keys)) ** 0.5
    return abs(count / keys - known / known_keys) <= 4 * error
