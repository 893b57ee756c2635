"""Finds an LLVM installation. gen uses this file, and copies it beside lit.cfg.py."""

import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple


class NoToolchain(Exception):
    """The requested LLVM installation was not found."""

    pass


class Toolchain(NamedTuple):
    """An LLVM installation: its directory of binaries and its version."""

    directory: Path
    version: str
    """Such as `22.1.8`."""

    @property
    def major(self) -> int:
        return int(self.version.split(".")[0])

    @property
    def path(self) -> str:
        """A value for PATH that finds these tools first."""
        return os.pathsep.join([str(self.directory), os.environ.get("PATH", "")])

    def backends(self) -> set[str]:
        """Return the back ends of llc, named as in lit's `<name>-registered-target` features."""
        names = re.findall(
            r"^ +(\S+) +- ", _read_version_output(self.directory / "llc"), re.MULTILINE
        )
        aliases = {"amdgcn": "amdgpu", "riscv64": "riscv", "nvptx64": "nvptx", "ppc64": "powerpc"}
        aliases |= {"wasm32": "webassembly", "loongarch64": "loongarch"}
        return {aliases.get(name, name) for name in names}


def find_toolchain(choice: str | None) -> Toolchain:
    """Return the LLVM that `choice` names: a major version or a directory of binaries.

    The default is the newest one installed. Raise `NoToolchain` if none is found.
    """
    if choice and not choice.isdecimal():
        directories = [Path(choice).expanduser().absolute()]
    else:
        names = [f"opt-{n}" for n in ([choice] if choice else range(60, 18, -1))]
        opt_paths = filter(None, map(shutil.which, [*names, "opt"]))
        directories = [Path(opt).resolve().parent for opt in opt_paths]
    for directory in directories:
        for tool in ("opt", "llc", "clang"):
            version = re.search(
                r"(?:LLVM|clang) version ((\d+)\S*)", _read_version_output(directory / tool)
            )
            if version and not (choice and choice.isdecimal() and version[2] != choice):
                return Toolchain(directory, version[1])
    if choice and not choice.isdecimal():
        raise NoToolchain(f"{choice} holds no opt, llc or clang that reports an LLVM version")
    n = choice or "22"
    raise NoToolchain(
        f"LLVM {choice or ''} was not found; install llvm-{n}, llvm-{n}-tools and clang-{n},"
        " or name a directory of LLVM binaries"
    )


@cache
def _read_version_output(tool: Path) -> str:
    try:
        return subprocess.run([tool, "--version"], capture_output=True, text=True).stdout
    except OSError:
        return ""
