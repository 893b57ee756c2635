"""Targets: their compiler options and floating-point behavior."""

from dataclasses import dataclass, field

from ulpspec.model.modes import Tininess
from ulpspec.support.source import Span


@dataclass(frozen=True, eq=False)
class Target:
    """A checked `target` declaration."""

    name: str
    triple: str
    backend: str
    """LLVM's name for the back end, as in `llvm/test/CodeGen/AMDGPU`."""
    cpu: str | None
    features: tuple[str, ...]
    abi: str | None
    float_abi: str | None
    selectors: tuple[str, ...]
    """Instruction selectors to test: `sdag`, `gisel`."""
    assembly: str | None
    """The declaration that describes its registers."""
    dialect: str | None
    """The declaration that describes its C."""
    cflags: tuple[str, ...]
    tininess: Tininess
    any_nan: bool
    """Whether its arithmetic may give a NaN any payload, not only zero or an operand's."""
    lacks: tuple[str, ...]
    """Globs over the operations that it does not support; a constrained one has the prefix
    `constrained.`."""
    stand_ins: bool
    """Whether conversions that its runtime lacks can be supplied, as functions with its own ABI."""
    native: tuple[str, ...]
    """The architecture and CPU features of a host that needs no runner."""
    runner: tuple[str, ...] | None
    """The command that runs a program; None for a target that is only compiled for."""
    stands_for: tuple[str, ...]
    """The targets whose code it runs in another environment, sharing their tests and known bugs."""
    span: Span = field(repr=False)

    @property
    def llc_options(self) -> tuple[str, ...]:
        options = {
            "mtriple": self.triple,
            "mcpu": self.cpu,
            "mattr": ",".join(self.features),
            "target-abi": self.abi,
            "float-abi": self.float_abi,
        }
        return tuple(f"-{option}={value}" for option, value in options.items() if value)
