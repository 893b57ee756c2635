"""Times gen commands: with a cold cache, after an edit, and on ten times the specs.

Run on an idle machine: python benchmarks/commands.py
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

SPECS = Path(__file__).resolve().parent.parent / "specs"

# A child's peak memory starts at its parent's, so a small launcher process starts each command.
_MEASUREMENT_SCRIPT = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


class ResourceUsage(NamedTuple):
    """The wall time, CPU time and peak memory of one command."""

    wall: float
    cpu: float
    megabytes: float
    """Of the largest process."""

    def __str__(self) -> str:
        return f"{self.wall:6.2f} s {self.megabytes:5.0f} MB"


def measure_command(*command: object) -> ResourceUsage:
    """Run `command` and return its resource usage."""
    output = subprocess.check_output(
        [sys.executable, "-c", _MEASUREMENT_SCRIPT, *map(str, command)]
    )
    return ResourceUsage(*map(float, output.split()))


def measure_gen(*arguments: object) -> ResourceUsage:
    """Run `gen` with `arguments` and return its resource usage."""
    return measure_command(Path(sys.executable).with_name("gen"), *arguments)


def measure_cold_gen(scratch: Path, *arguments: object) -> ResourceUsage:
    """Measure `gen` after deleting the cache and the output directory under `scratch`."""
    for directory_name in ("cache", "out"):
        shutil.rmtree(scratch / directory_name, ignore_errors=True)
    return measure_gen(*arguments, "-o", scratch / "out")


def benchmark_generation(scratch: Path) -> None:
    """Print the cost of cold, no-op and incremental generation of the shipped specs."""
    specs = Path(shutil.copytree(SPECS, scratch / "specs"))
    single_core = measure_cold_gen(scratch, specs, "-j", 1)
    all_cores = measure_cold_gen(scratch, specs)
    print(f"cold, one core     {single_core}")
    print(f"cold, every core   {all_cores}  {single_core.wall / all_cores.wall:.2f}x as fast")
    unchanged = measure_gen(specs, "-o", scratch / "out")
    print(f"nothing changed    {unchanged}  1/{all_cores.wall / unchanged.wall:.0f} of cold")
    for name in ("amdgpu-mad-mix", "c-half", "compositions/casts", "folding"):
        suite = specs / "suites" / f"{name}.ulp"
        # Moves every declaration, and changes the first one.
        suite.write_text("\n" + suite.read_text().replace("## ", "## Edited. ", 1))
        edit = measure_gen(specs, "-o", scratch / "out")
        print(
            f"one suite edited   {edit}  1/{all_cores.wall / edit.wall:.1f} of cold: {suite.name}"
        )


def benchmark_core_vectors(scratch: Path) -> None:
    """Print the cost of the 36 operations compared with TestFloat, cold and already parsed."""
    formats = ["f16", "f32", "f64", "f128"]
    names = [f"{op}.{f}" for op in ("fadd", "fmul", "fdiv", "sqrt", "fma") for f in formats]
    names += [f"fptrunc.{narrow}.{wide}" for narrow, wide in combinations(formats, 2)]
    names += [f"{op}.{f}.i64" for op in ("sitofp", "uitofp") for f in formats]
    names += ["sitofp.f32.i32", "uitofp.f32.i32"]
    arguments = [SPECS, "--emit=vectors", *(f"--only={name}" for name in names)]
    print(f"36 vectors, cold   {measure_cold_gen(scratch, *arguments)}")
    print(f"36 vectors, parsed {measure_gen(*arguments, '-o', scratch / 'core')}")


def benchmark_record(scratch: Path) -> None:
    """Print the cost of `gen record` relative to the llc commands that it runs."""
    arguments = ("record", SPECS / "suites" / "amdgpu-mad-mix.ulp", "-o", scratch / "recorded")
    cost = min(measure_gen(*arguments, "--llvm=22") for _ in range(3))
    [test] = (scratch / "recorded" / "CodeGen").rglob("*.ll")
    lines = re.findall(r"RUN: llc (.*) < %s", test.read_text())
    script = " && ".join(f"llc-22 {options} < {test}" for options in lines)
    baseline = min(measure_command("sh", "-c", script) for _ in range(3))
    print(f"gen record         {cost}  {cost.wall / baseline.wall:.1f}x its {len(lines)} llc lines")


def benchmark_startup() -> None:
    """Print the cost of short commands relative to importing mpmath."""
    baseline = min(measure_command(sys.executable, "-c", "import mpmath") for _ in range(9))
    print(f"import mpmath      {baseline}")
    for arguments in (["--help"], ["eval", "fadd.f32", "1", "0.1"], ["eval", "sin.f128", "1e300"]):
        cost = min(measure_gen(*arguments) for _ in range(9))
        print(f"{' '.join(arguments[:2]):<18} {cost}  {cost.wall / baseline.wall:.1f}x that")


def benchmark_scaling(scratch: Path) -> None:
    """Print how time and memory grow with ten times the intrinsics or cases."""

    def format_intrinsics(count: int) -> str:
        return "".join(
            f"intrinsic f{i}<T in [half, float, double]>(a: T, b: T) -> T {{\n"
            f"  llvm plain as fma(a, b, {i})  c `fma{{T.suffix}}(a, b, {i})`\n"
            f"  value round(a * b + {i})\n}}\n"
            for i in range(count)
        )

    def format_cases(count: int) -> str:
        lines = "".join(f"  case ({i}, {i + 1})\n" for i in range(100 * count))
        return f"intrinsic f(a: float, b: float) -> float {{ value round(a * b)\n{lines}}}"

    for write in (format_intrinsics, format_cases):
        costs = []
        for count in (6, 60):
            (scratch / "mine.ulp").write_text("import catalogue\n" + write(count))
            costs.append(measure_cold_gen(scratch, scratch / "mine.ulp"))
        print(
            f"10x the {write.__name__.removeprefix('format_'):<10} {costs[1]} "
            f" {costs[1].wall / costs[0].wall:.1f}x the time,"
            f" {costs[1].megabytes / costs[0].megabytes:.1f}x the memory"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.environ["XDG_CACHE_HOME"] = f"{directory}/cache"
        benchmark_generation(Path(directory))
        benchmark_core_vectors(Path(directory))
        benchmark_record(Path(directory))
        benchmark_startup()
        benchmark_scaling(Path(directory))
