"""Probes the toolchain for the target properties that reports and reproducers need."""

import re
import subprocess
from pathlib import Path

from ulpgen.lit_support.driver.machines import ExecutionTarget
from ulpgen.lit_support.driver.tools import build_tool_environment
from ulpgen.lit_support.toolchain import Toolchain
from ulpgen.runner.results import Platform
from ulpspec.support.diagnostics import InputError

_FENV = {"tonearest": "FE_TONEAREST", "towardzero": "FE_TOWARDZERO", "downward": "FE_DOWNWARD"}
_FENV |= {"upward": "FE_UPWARD", "I": "FE_INVALID", "Z": "FE_DIVBYZERO", "O": "FE_OVERFLOW"}
_FENV |= {"U": "FE_UNDERFLOW", "X": "FE_INEXACT"}
_PROBE = "#include <fenv.h>\n" + "".join(f"int {key} = {name};\n" for key, name in _FENV.items())
_PROBE += "#ifdef __GLIBC__\nint major = __GLIBC__, minor = __GLIBC_MINOR__;\n#endif\n"


def probe_platform(machine: ExecutionTarget, llvm: Toolchain) -> Platform:
    """Return the library versions, launcher and <fenv.h> constants of `machine`."""
    command = [*machine.cc, "-xc", "-", "-S", "-emit-llvm", "-o", "-"]
    probe = subprocess.run(
        command, input=_PROBE, capture_output=True, text=True, env=build_tool_environment(llvm.path)
    )
    if probe.returncode:
        raise InputError(f"clang cannot compile C for {machine.name}:\n{probe.stderr.strip()}")
    values = {
        name: int(n) for name, n in re.findall(r"^@(\w+) = .* i32 (-?\d+)", probe.stdout, re.M)
    }
    versions = [f"glibc {values['major']}.{values['minor']}"] if "major" in values else []
    if libgcc := machine.find_library("libgcc.a", llvm.path):
        versions.append(f"libgcc {libgcc.parent.name}")
    versions.append(_get_runner_version(machine.launcher))
    return Platform(", ".join(versions), machine.launcher, {key: values[key] for key in _FENV})


def _get_runner_version(launcher: list[str]) -> str:
    if not launcher:
        return "run on the host"
    if not Path(launcher[0]).name.startswith("qemu-"):
        return f"run by {launcher[0]}"
    process = subprocess.run([launcher[0], "--version"], capture_output=True, text=True)
    return process.stdout.partition("\n")[0].partition(" (")[0]
