"""`rhomill factor`, as a user runs it."""

import json
import signal
from math import prod
from pathlib import Path

import pytest

from tests.commands import join_address, rhomill, rhomill_json, wait_until
from tests.ecm.cases import FACTOR_CASES, HARD, prime, sieve_pairs

CPU = ("--device", "cpu")


def answers(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_conventional_answers_need_no_campaign():
    lines = rhomill("factor", 0, 1, -1, -12, 91, "2^61-1", "65537^3").stdout.splitlines()
    assert lines == [
        "0 = 0",
        "1 = 1",
        "-1 = -1",
        "-12 = -1 * 2 * 2 * 3",
        "91 = 7 * 13",
        f"{2**61 - 1} = {2**61 - 1}",
        f"{65537**3} = 65537 * 65537 * 65537",
    ]
    assert rhomill("factor", -12, "2^67-1").stdout.endswith(" = 193707721 * 761838257287\n")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("as_batch", [False, True])
def test_awkward_cases_factor_completely(as_batch):
    texts = [case["input"] for case in FACTOR_CASES]
    if as_batch:
        found = answers(rhomill("factor", "--json", stdin="\n".join(texts)))
    else:
        found = [
            a for at in (0, 14, 28) for a in answers(rhomill("factor", "--json", *texts[at:][:14]))
        ]
    assert [(a["n"], a["factors"], a["composites"]) for a in found] == [
        (case["n"], case["factors"], []) for case in FACTOR_CASES
    ]
    assert not list(Path().iterdir())


@pytest.mark.parametrize("power", [23, pytest.param(101, marks=pytest.mark.slow)])
def test_number_of_thousands_of_digits_gives_up_its_small_factors(power):
    result = rhomill_json("factor", f"{prime(20)}*{prime(19)}*{prime(660)}^{power}", *CPU)
    assert result["factors"] == [str(prime(bits)) for bits in [19, 20] + [660] * power]


def test_bad_lines_are_numbered_and_the_rest_go_on():
    Path("in.txt").write_bytes(
        b"\xef\xbb\xbf# a list\r\n15\r\n\r\n7/2\r\n\xff\r\n 5# // c\r\n21 # c"
    )
    done = rhomill("factor", "--input", "in.txt", status=2)
    assert done.stdout == "15 = 3 * 5\n30 = 2 * 3 * 5\n21 = 3 * 7\n"
    assert [line.split(":")[1] for line in done.stderr.splitlines()] == [" line 4", " line 5"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["15", "9^9^9^9"], "ambiguous"),
        (["numbers.txt"], "--input"),
        (["--input", "absent"], "No such file"),
        (["15", "--bogus"], "no such option"),
        (["15", "--to", "soon"], "not a level"),
        (["15", "--done", "t40", "--to", "t35"], "not above"),
        (["--lpb", "32"], "each side"),
        (["15", "--lpb", "32,32"], "stream"),
        (["15", "--device", "abacus"], "unknown device"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(arguments, cause):
    done = rhomill("factor", *arguments, status=2)
    assert cause in done.stderr
    assert not done.stdout


def test_level_is_reached_and_raised_later():
    arguments = ("factor", 6 * HARD, "--db", "n.db", *CPU)
    done = rhomill(*arguments, "--done", "t15", "--to", "t20")
    assert done.stdout == f"{6 * HARD} = 2 * 3 * [{HARD}]\n"
    assert "curves with B1 = 1" in done.stderr
    [before] = rhomill_json("status", "n.db")["composites"]
    assert min(run["b1"] for run in before["runs"]) > 5000
    assert before["chance_missed"]["20"] < 0.37
    after = rhomill_json(*arguments, "--to", "t21")
    assert (after["level"] >= 21, after["composites"]) == (True, [str(HARD)])
    assert rhomill_json("verify", "n.db")["verified"] > 1
    assert rhomill("export", "n.db").stdout == done.stdout
    assert "another job" in rhomill("rho", "koblitz-23-a0", "--db", "n.db", status=2).stderr


def test_stopped_run_prints_what_it_has_and_resumes(start):
    arguments = ("factor", (p := prime(30)) * HARD, *CPU)
    process = start(*arguments)
    [db] = wait_until(lambda: [db for db in Path().glob("*.db") if db.stat().st_size])
    wait_until(lambda: rhomill_json("status", db)["curves"] > 200)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[0] == f"{p * HARD} = {p} * [{HARD}]\n"
    assert process.returncode == 3
    assert rhomill_json(*arguments, "--to", "t10")["curves"] > 100
    assert not db.exists()


def test_mistaken_done_level_can_be_lowered():
    rhomill("factor", HARD, "--done", "t55", "--time-limit", 0.5, *CPU, status=3)
    result = rhomill_json("factor", HARD, "--done", "t15", "--to", "t16", *CPU)
    assert 16 <= result["level"] < 20


def test_stopped_batch_prints_what_it_has():
    lines = [str(n * HARD) for n in range(2, 30)] + ["10^1001", "15"]
    done = rhomill(
        "factor", "--to", "t25", "--time-limit", 2, *CPU, stdin="\n".join(lines), status=3
    )
    assert done.stdout.startswith(f"{2 * HARD} = 2 * [{HARD}]\n")


def test_time_limit_holds_while_no_input_comes(start):
    assert start("factor", "--time-limit", 0.1).wait(60) == 3
    assert not list(Path().iterdir())


def test_tiny_bounds_miss_no_smooth_number():
    found = rhomill("factor", "--lpb", "4,4", stdin="".join(f"{n} 0 {n} 1\n" for n in range(1, 90)))
    assert [int(line.split()[0]) for line in found.stdout.splitlines()] == [
        n for n in range(1, 90) if 30030**7 % n == 0
    ]


def test_sieve_is_advised_once_it_would_be_faster():
    done = rhomill("factor", prime(90, 1) * prime(91, 2), "--done", "t22", "--to", "t22.01", *CPU)
    assert "quadratic sieve" in done.stderr


def test_stream_is_answered_line_by_line(start):
    process = start("factor")
    for n in (15, 2**67 - 1):
        print(n, file=process.stdin, flush=True)
        assert process.stdout.readline().startswith(f"{n} = ")


def test_batch_keeps_its_order_and_its_effort_bound():
    numbers = [prime(20, i) * prime(30, i) * (HARD if i % 9 else prime(40, i)) for i in range(150)]
    found = answers(rhomill("factor", "--to", "t14", "--json", stdin="\n".join(map(str, numbers))))
    assert [prod(map(int, a["factors"] + a["composites"])) for a in found] == numbers
    assert {tuple(a["composites"]) for a in found} == {(), (str(HARD),)}


def test_smooth_pairs_keep_their_labels_and_survive_a_kill(start):
    lines = list(sieve_pairs(9000, lpb=30))
    arguments = ("factor", "--lpb", "30,30", "--db", "pairs.db", *CPU)
    process = start(*arguments)
    process.stdin.write("".join(lines[:5000]))
    process.stdin.flush()
    assert process.stdout.readline()
    process.kill()
    process.wait()

    found = rhomill(*arguments, stdin="".join(lines) + "1 2 0 5\n", status=2).stdout.splitlines()
    labels = [int(line.split()[0]) for line in found]
    assert labels == sorted(set(labels))
    assert 0.96 * 360 <= len(found) <= 360
    for label, line in zip(labels, found, strict=True):
        sides = [str(prod(map(int, side.split(",")))) for side in line.split()[2:]]
        assert lines[label].split() == [str(label), "1", *sides]
    assert "another input" in rhomill(*arguments, stdin="".join(lines[1:]), status=2).stderr


def test_awkward_pairs_are_judged_rightly():
    p, q = prime(30), prime(31)
    smooth = [1, p, p * p, p**3 * 8, 3**40, 3 * 5 * 7 * 11 * 13 * 17 * 19 * 23 * 29 * 31 * 37]
    lines = [f"{i}\t-1  {n} -{hex(p)}" for i, n in enumerate([*smooth, q, q * q, 2 * p * q])]
    found = rhomill("factor", "--lpb", "30,30", stdin="\r\n".join(lines)).stdout.splitlines()
    assert [prod(map(int, line.split()[2].split(","))) for line in found] == smooth


def test_served_job_is_run_by_a_worker(start):
    Path("job.toml").write_text('attack = "ecm"\nnumbers = ["2^137-1", 91]\nb1 = 11000\n')
    server = start("serve", "job.toml", "--listen", "tcp://127.0.0.1:*")
    address = join_address(server)
    rhomill("work", address, *CPU)
    assert server.communicate(timeout=60)[0].endswith("5439042183600204290159\n91 = 7 * 13\n")


@pytest.mark.parametrize("kernel", ["mulmod", "ecm-stage1", "ecm-stage2"])
def test_bench_measures_each_kernel(kernel):
    arguments = ("--kernel", kernel, "--bits", 100, "--b1", 500, "--time-limit", 0.1, *CPU)
    [result] = rhomill_json("bench", *arguments)["results"]
    assert (result["kernel"], result["bits"]) == (kernel, 100)
    assert min(result["rate"], result["ceiling"]) > 0
