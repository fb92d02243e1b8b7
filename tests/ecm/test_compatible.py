"""`rhomill ecm`, beside GMP-ECM."""

import subprocess
import sys
from pathlib import Path

import pytest

from rhomill.host.signals import STOP_SIGNALS
from tests.commands import rhomill
from tests.ecm.cases import HARD, VECTORS, gmp_ecm, prime

CURVES = {case["name"]: case for case in VECTORS["curves"]}
M137 = ("-sigma", 1584862086, "11e3", "19e5")


def ecm(*arguments, stdin="", status=0):
    return rhomill("ecm", *arguments, stdin=stdin, status=status)


def sigma_of(case):
    return "-sigma", f"{case['param']}:{case['sigma']}"


def findings(text):
    return [line for line in text.splitlines() if "factor" in line.lower() or "number" in line]


@pytest.mark.parametrize(
    ("stdin", "arguments"),
    [
        ("2^137-1\n", M137),
        ("# a comment\r\n\r\n2^137-1 // another\r\n2^127-1\r\n", ("-q", *M137)),
        ("1000\n", ("-q", "-c", 9, 100)),
        ("1000\n", ("-one", "-c", 9, 100)),
        ("1009\n", ("-c", 3, 1000)),
        (f"{HARD}\n", ("-c", 20, 100, "1e3-2e3")),
        (f"1000003*{HARD}\n", ("-q", "-c", 40, 500)),
    ],
)
def test_findings_and_status_are_those_of_gmp_ecm(stdin, arguments):
    theirs = gmp_ecm(*arguments, stdin=stdin)
    ours = ecm(*arguments, stdin=stdin, status=theirs.returncode)
    if "-q" in arguments:
        assert ours.stdout.split() == theirs.stdout.split()
    assert findings(ours.stdout) == findings(theirs.stdout)


def test_known_runs_have_their_exit_codes():
    for case in VECTORS["curves"][9:16]:
        run = case["runs"][-1]
        ecm(*sigma_of(case), run["b1"], run["b2"], stdin=case["n"], status=run["exit_code"])


def test_installed_program_runs_one_curve_and_leaves_no_files():
    command = [Path(sys.executable).with_name("rhomill-ecm"), "-v", "11e3"]
    done = subprocess.run(command, input=f"{HARD}\n", capture_output=True, text=True)
    assert "Using B1=11000, B2=1873422" in done.stdout
    assert (done.returncode, done.stdout.count("Step 2 took")) == (0, 1)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("param", ["0", "1", "3", "edwards"])
def test_gmp_ecm_finishes_our_save_files(param):
    ecm("-sigma", f"{param}:100", "-c", 40, "-save", "s", 200, 0, stdin=f"{prime(40)}*{HARD}")
    assert len(Path("s").read_text().splitlines()) == 40
    assert f"step 2: {prime(40)}" in gmp_ecm("-resume", "s", 200, "1e7").stdout
    assert f"step 2: {prime(40)}" in ecm("-resume", "s", 200, "1e7", status=6).stdout


@pytest.mark.parametrize("flags", [(), ("-param", 0), ("-param", 1), ("-param", 3)])
def test_we_carry_on_from_its_save_files(flags):
    """Without -param it saves a param 1 curve and does not say so. A range skips nothing."""
    gmp_ecm(*flags, "-save", "theirs", 300, 0, stdin=f"{HARD}\n")
    ecm("-resume", "theirs", "-save", "ours", "1000" if flags else "500-1000", 0)
    ours = dict(field.strip().split("=") for field in Path("ours").read_text().split(";")[:-1])
    sigma = f"{flags[1] if flags else 1}:{ours['SIGMA']}"
    gmp_ecm("-sigma", sigma, "-save", "fresh", 1000, 0, stdin=f"{HARD}\n")
    assert f"X={ours['X']};" in Path("fresh").read_text()


@pytest.mark.parametrize("case", VECTORS["save_lines"], ids=["param 3", "param 0"])
def test_known_save_lines_find_their_factors(case):
    text = f"\N{BYTE ORDER MARK}\r\n{case['line'].lower()}\r\n"
    done = ecm("-q", "-resume", "-", 1, case["resume_b2"], stdin=text, status=case["exit_code"])
    assert done.stdout.split()[0] == case["resume_finds"]


def test_resuming_at_a_higher_b1_finds_what_a_fresh_run_finds():
    """The point's order has 97², which lies between the two bounds."""
    case = CURVES["stage 1, 18-digit factor"]
    ecm(*sigma_of(case), "-save", "s", 1000, 0, stdin=case["n"])
    assert f"step 1: {case['runs'][1]['gcd']}" in ecm("-resume", "s", 9839, 0, status=14).stdout


def test_save_file_is_never_overwritten_and_a_damaged_one_is_refused():
    ecm("-save", "s", 100, 0, stdin=str(HARD))
    line = Path("s").read_text()
    assert "exists" in ecm("-save", "s", 100, 0, stdin=str(HARD), status=1).stderr
    Path("s").write_text(line.strip())
    ecm("-savea", "s", 100, 0, stdin=str(HARD))
    assert Path("s").read_text().startswith(line)
    for damaged, cause in ((line.replace("X=0x", "X=0x1"), "checksum"), (line[:200], "cut short")):
        done = ecm("-resume", "-", 100, stdin=line + damaged, status=1)
        assert "line 2" in done.stderr
        assert cause in done.stderr


def test_failed_run_leaves_no_empty_save_file():
    ecm("-save", "s", 100, stdin="foo", status=1)
    assert not Path("s").exists()


def test_edwards_curve_with_no_twin_is_a_find():
    flags = ("--seed", 1, "-q", "-param", "edwards", "-c", 200, "-save", "s", 20, 0)
    assert "101 " in ecm(*flags, stdin="1000003*1000033*101", status=14).stdout


def test_campaign_reports_as_a_plain_run_does():
    ecm("--db", "whole.db", "-c", 4, 50_000, 0, stdin="65537*65539", status=8)
    done = ecm("--db", "one.db", "-q", "-one", 100, stdin=str(48 * HARD), status=6)
    assert done.stdout == f"2 {24 * HARD}\n"


def test_campaign_runs_exactly_its_curves():
    arguments = ("--db", "c.db", "-q", "-c", 37, 500)
    done = ecm(*arguments, stdin=f"{prime(22)}*{HARD}\n", status=6)
    assert done.stdout.split()[0] == str(prime(22))
    assert " 37\n" in rhomill("status", "c.db").stdout


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        (["-pm1", 100], "15", "-pm1 is not supported"),
        (["-param", 2, 100], "15", "param 2"),
        (["-sigma", "1:2^32", 100], "15", "below 2^32"),
        (["1e30"], "15", "at most"),
        ([], "15", "give B1"),
        (["-resume", "s", "-c", 2, 100], "", "does not go with"),
        (["-inp", "absent", 100], "", "No such file"),
        ([100], "9^9^9^9", "line 1"),
        ([100], "0", "not positive"),
    ],
)
def test_bad_input_is_named_and_exits_with_1(arguments, stdin, cause):
    assert cause in ecm(*arguments, stdin=stdin, status=1).stderr


@pytest.mark.parametrize("number", STOP_SIGNALS)
def test_status_after_a_signal_does_not_read_as_a_find(start, number):
    run = start("ecm", "11e3")
    print(HARD, file=run.stdin, flush=True)
    assert any("Step 2" in line for line in run.stdout)
    run.send_signal(number)
    assert run.wait(30) == 143
