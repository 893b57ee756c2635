"""The targets that programs run on, as targets.json describes them."""

import json
import platform
import re
import shutil
import subprocess
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from fnmatch import translate
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .tools import build_tool_environment


def list_selector_options(selector: str, options: Sequence[str]) -> tuple[str, ...]:
    """Return the options that make llc use `selector`, given its other `options`.

    At -O0, some back ends default to GlobalISel.
    """
    if selector == "gisel":
        return ("-global-isel", "-global-isel-abort=1")
    is_explicit = any("global-isel" in option for option in options)
    return ("-global-isel=0",) if "-O0" in options and not is_explicit else ()


class ExecutionTarget(NamedTuple):
    """A target that programs run on: one entry of targets.json."""

    name: str
    stands_for: list[str]
    triple: str
    backend: str
    llc: list[str]
    cflags: list[str]
    runner: list[str]
    native: list[str]
    tininess: str
    any_nan: bool
    lacks: list[str]
    stand_ins: bool
    selectors: list[str]

    @property
    def launcher(self) -> list[str]:
        """The command prefix that runs a program. Hardware is preferred: emulators have bugs."""
        if not self.runner or (self.native and _detect_host_features().issuperset(self.native)):
            return []
        command, *arguments = self.runner
        # Each test runs in its own working directory.
        return [str(Path(command).absolute()) if "/" in command else command, *arguments]

    @property
    def cc(self) -> list[str]:
        """The command that compiles C."""
        return ["clang", f"--target={self.triple}", *self.cflags]

    @property
    def link(self) -> list[str]:
        """The options that link a program, to go after its files."""
        return ["-static", "-fuse-ld=lld", "-lm"]

    def get_selectors(self, overrides: Mapping[str, list[str]]) -> list[str]:
        """Return the instruction selectors, preferring a test's `overrides` by target name."""
        names = (name for name in (self.name, *self.stands_for) if name in overrides)
        return next((overrides[name] for name in names), self.selectors)

    def build_llc_command(self, selector: str = "sdag", options: Sequence[str] = ()) -> list[str]:
        """Return the llc command that writes an object file. A level in `options` replaces -O2."""
        level = [] if any(re.match(r"--?O", option) for option in options) else ["-O2"]
        settings = [*self.llc, *list_selector_options(selector, options), *options]
        return ["llc", *level, "-relocation-model=pic", *settings, "-filetype=obj"]

    def matches_names(self, names: Collection[str]) -> bool:
        """Return whether `names` is empty or includes this target or one that it stands for."""
        return not names or any(name in names for name in (self.name, *self.stands_for))

    def supports_operations(self, operations: list[str], strict: bool) -> bool:
        """Return whether none of `operations` matches the target's `lacks` globs."""
        names = add_constrained_names(operations, strict)
        return not (self.lacks and any(map(_compile_globs(*self.lacks).match, names)))

    def find_library(self, name: str, search_path: str) -> Path | None:
        """Return the path at which the linker finds the runtime file `name`, or None."""
        command = [*self.cc, f"-print-file-name={name}"]
        output = subprocess.run(
            command, capture_output=True, text=True, env=build_tool_environment(search_path)
        ).stdout
        return Path(output.strip()).resolve() if Path(output.strip()).is_absolute() else None

    def find_missing_dependency(
        self, search_path: str, llvm_major: int, backends: set[str]
    ) -> str | None:
        """Return a message naming the first missing dependency and its package, or None."""
        packages = {"clang": f"clang-{llvm_major}", "ld.lld": f"lld-{llvm_major}"}
        packages |= dict.fromkeys(("opt", "llc", "llvm-readelf"), f"llvm-{llvm_major}")
        for tool in self.launcher[:1]:
            packages[tool] = "qemu-user" if tool.startswith("qemu-") else ""
        for tool, package in packages.items():
            if not shutil.which(tool, path=search_path):
                return f"{tool} was not found" + f"; install {package}" * bool(package)
        if self.backend.lower() not in backends:
            return f"this LLVM was built without the {self.backend} back end"
        architecture, *_, abi = self.triple.split("-")
        gcc = f"gcc-{re.sub(r'^(arm|thumb)v.*', 'arm', architecture)}-linux-{abi}"
        for name in ("libm.a", "libgcc.a"):
            if not self.find_library(name, search_path):
                package = gcc.replace("_", "-")
                return f"{name} for {self.triple} was not found; install {package} and its libc"
        return None


def add_constrained_names(operations: list[str], strict: bool) -> list[str]:
    """Return `operations`, plus their `constrained.` names if `strict`, for matching globs."""
    return operations + [f"constrained.{name}" for name in operations if strict]


def read_machines(root: Path) -> dict[str, ExecutionTarget]:
    """Return the targets by name. `root` is the directory that contains lit.cfg.py."""
    entries = json.loads((root / "ulpdriver" / "targets.json").read_text("utf-8"))
    return {entry["name"]: ExecutionTarget(**entry) for entry in entries}


@cache
def _detect_host_features() -> set[str]:
    """Return the host's architecture and CPU features."""
    if platform.system() != "Linux":
        return set()
    cpuinfo = ""
    with suppress(OSError):  # without /proc, a target that needs a CPU feature uses its runner
        cpuinfo = Path("/proc/cpuinfo").read_text()
    features = re.search(r"^(?:flags|Features)\s*:(.*)", cpuinfo, re.M)
    return {platform.machine(), *(features[1].split() if features else [])}


@cache
def _compile_globs(*globs: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, globs)))
