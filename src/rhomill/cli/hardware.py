"""The commands about this machine's devices, and kernels for them."""

from math import isinf
from pathlib import Path
from typing import Annotated

import typer

from rhomill.cli import options
from rhomill.host.errors import BadInputError, Exit, RhomillError
from rhomill.output import amount, print_rows, to_json

_KERNELS = ("rho-bitsliced",)
_BENCH_JOB = "ECC2K-130"
_SELFTEST_JOBS = ("ECC2K-130", "koblitz-43-a1")  # with and without an optimal normal basis


def devices(json: options.Json = False) -> None:
    """List the devices, and say why any kind has none."""
    from rhomill.workers.devices.choice import KINDS, automatic, describe

    chosen, found, missing = automatic(), dict[str, str](), dict[str, str]()
    for kind in KINDS:
        try:
            found |= describe(kind)
        except BadInputError as error:
            missing[kind] = str(error)
    if json:
        listed = [
            {"name": n, "description": text, "auto": n in chosen} for n, text in found.items()
        ]
        print(to_json({"devices": listed, "unavailable": missing}))
    else:
        rows = [(name, text + " (auto)" * (name in chosen)) for name, text in found.items()]
        print_rows([*rows, *((kind, f"none: {why}") for kind, why in missing.items())])


def selftest(
    job: Annotated[
        str | None, typer.Argument(metavar="[JOB]", help="By default, one for each kind of field.")
    ] = None,
    device: options.Devices = None,
    threads: options.Threads = None,
    bundle: options.Bundle = None,
    json: options.Json = False,
) -> None:
    """Run the test that a worker must pass before it takes work."""
    from rhomill.rho.run import load_plan
    from rhomill.workers.devices.choice import choose
    from rhomill.workers.rho.engine import engine_for

    walks = {name: load_plan(name).walk() for name in ([job] if job else _SELFTEST_JOBS)}
    results = []
    for choice in choose(device or [], threads, bundle):
        for name, walk in walks.items():
            try:
                with choice.opened() as opened:
                    engine_for(walk, opened)
                cause = None
            except RhomillError as error:
                cause = str(error)
            results.append(
                {"device": choice.name, "job": name, "passed": not cause, "cause": cause}
            )
            if not json:
                print(f"{choice.name}, {name}: {cause or 'passed'}", flush=True)
    if json:
        print(to_json({"results": results}))
    raise typer.Exit(Exit.DONE if all(result["passed"] for result in results) else Exit.FAILED)


def bench(
    kernel: Annotated[str, typer.Option(metavar="NAME", help=", ".join(_KERNELS))] = _KERNELS[0],
    device: options.Devices = None,
    threads: options.Threads = None,
    time_limit: options.TimeLimit = 5,
    bundle: options.Bundle = None,
    json: options.Json = False,
) -> None:
    """Measure each device on ECC2K-130, beside its ceiling."""
    from msgspec import structs

    from rhomill.rho.bench import bench_rho
    from rhomill.rho.run import load_plan
    from rhomill.workers.devices.choice import REFERENCE, choose

    if kernel.lower() not in _KERNELS:
        raise BadInputError(f"unknown kernel {kernel}. Use {', '.join(_KERNELS)}.")
    if not time_limit or isinf(time_limit):
        raise BadInputError("a benchmark needs a finite --time-limit.")
    walk, results = load_plan(_BENCH_JOB).walk(), []
    for choice in choose(device or [], threads, bundle):
        if choice.name == REFERENCE:
            raise BadInputError("the reference has no kernel to measure.")
        try:
            with choice.opened() as opened:
                assert opened
                results.append(result := bench_rho(walk, opened, time_limit))
        except RhomillError as error:
            raise RhomillError(f"{choice.name}: {error}") from error
        if not json:
            print(
                f"{result.kernel} on {opened.name} ({opened.description}): "
                f"{amount(result.rate)} {result.unit} "
                f"({amount(result.lowest)} to {amount(result.highest)}), "
                f"{result.rate / result.ceiling:.0%} of a ceiling of {amount(result.ceiling)}"
            )
    if json:
        print(to_json({"results": [structs.asdict(result) for result in results]}))


def prebuild(
    job: options.Job,
    arch: Annotated[
        list[str],
        typer.Option(metavar="NAME", help="sm_90 and the like, avx512, avx2 or plain. Repeatable."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The bundle to make or add to.")],
    json: options.Json = False,
) -> None:
    """Compile a job's kernels into a bundle, for machines that have no compiler."""
    from rhomill.rho.bench import logic_source
    from rhomill.kernels.rho.source import bitsliced_source
    from rhomill.rho.run import load_plan
    from rhomill.workers.devices.cache import add_to_bundle
    from rhomill.workers.devices.compilers import compiler_for

    walk, compilers = load_plan(job).walk(), [compiler_for(name.lower()) for name in arch]
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInputError(f"cannot make the folder {out}: {error.strerror}.") from error
    paths = [
        str(add_to_bundle(compiler, source, out))
        for compiler in compilers
        for source in (bitsliced_source(walk, compiler.target).text, logic_source(compiler.target))
    ]
    print(to_json({"files": paths}) if json else "\n".join(paths))
