"""Intrinsic definitions, and their instantiation as functions on bit patterns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import index
from typing import NamedTuple

from .encoding import Integer, Type, Value
from .environment import Environment
from .errors import DomainError, Undecided

Result = tuple[int, ...]
"""The bits of each result, lane by lane, and then the flags."""
Function = Callable[..., Result]
Meaning = Callable[..., Value | tuple[Value, ...]]
FastPathFactory = Callable[[Environment, Type, Type, Function], Function]
"""Maps an environment, result type, operand type and general function to a fast path."""

ANY_INTEGER = "iN"


class Slot(NamedTuple):
    """An operand or a result. A type parameter is given by its name."""

    type: Type | str
    lanes: int | None = None
    immediate: bool = False
    """Whether it stays scalar when the intrinsic is applied to vectors."""


@dataclass(frozen=True)
class Definition:
    """An intrinsic's signature, meaning and properties."""

    name: str
    meaning: Meaning
    operands: Sequence[Slot]
    results: Sequence[Slot]
    types: Mapping[str, Sequence[Type | str]] = field(default_factory=dict)
    """What each type parameter may be."""
    where: Callable[..., bool] | None = None
    kernel: FastPathFactory | None = None
    rounds: bool = True
    """Whether the rounding mode matters."""
    reports_flags: bool = True
    flushes: bool = True
    """False for operations on bits, which see subnormals as they are."""

    def accepts_types(self, types: Sequence[Type]) -> bool:
        """Return whether `types` are in their parameters' domains and satisfy `where`."""
        return all(
            type in domain or (isinstance(type, Integer) and ANY_INTEGER in domain)
            for type, domain in zip(types, self.types.values(), strict=True)
        ) and (not self.where or self.where(Environment(), *types))

    def get_vector_prefixes(self, lanes: int | None) -> list[str]:
        """Return the prefix of each type in the name of an operation on `lanes` lanes.

        It is, for example, `v4` if the type's last operand, or else result, is a vector.
        """
        last_slots = {slot.type: slot for slot in (*self.results, *self.operands)}
        slots = (last_slots[parameter] for parameter in self.types)
        counts = (slot.lanes or (not slot.immediate and lanes) for slot in slots)
        return [f"v{count}" if count else "" for count in counts]

    @property
    def is_scalar(self) -> bool:
        return not any(slot.lanes for slot in (*self.operands, *self.results))

    def instantiate(self, name: str, types: Sequence[Type], env: Environment) -> Function:
        """Return the function of the operation `name` for `types` in `env`."""
        type_arguments = dict(zip(self.types, types, strict=True))

        def get_lane_types(slots: Sequence[Slot]) -> list[Type]:
            lane_types = (slot.type for slot in slots for _ in range(slot.lanes or 1))
            return [type_arguments[type] if isinstance(type, str) else type for type in lane_types]

        inputs, (result, *_) = get_lane_types(self.operands), get_lane_types(self.results)
        env = env if self.rounds else env.using("tonearest")
        flushes = self.flushes and env.denormal_inputs != "ieee"
        meaning, flag_mask, is_scalar = self.meaning, -self.reports_flags, self.is_scalar

        def evaluate_general(*operands: int) -> Result:
            values = _decode_operands(name, inputs, operands)
            if flushes:
                values = list(map(env.flush_input, values))
            try:
                output = meaning(env, *types, *(values if is_scalar else self._group_lanes(values)))
            except (DomainError, Undecided) as error:
                raise type(error)(f"for {name}({', '.join(map(hex, operands))}), {error}") from None
            if isinstance(output, Value):
                return output.bits, output.flags & flag_mask
            flags = 0
            for value in output:
                flags |= value.flags
            return *(value.bits for value in output), flags & flag_mask

        if self.kernel and not flushes:
            return self.kernel(env, result, inputs[0], evaluate_general)
        return evaluate_general

    def _group_lanes(self, values: Sequence[Value]) -> list[Value | list[Value]]:
        remaining = iter(values)
        return [
            [next(remaining) for _ in range(slot.lanes)] if slot.lanes else next(remaining)
            for slot in self.operands
        ]

    def vectorize(self, name: str, scalar: Function, lanes: int) -> Function:
        """Return a function that applies `scalar` to each of `lanes` lanes."""
        counts = [1 if slot.immediate else lanes for slot in self.operands]
        starts = [sum(counts[:n]) for n in range(len(counts))]
        spans = list(zip(starts, counts, strict=True))

        def apply_lanewise(*operands: int) -> Result:
            _check_operand_count(name, sum(counts), operands)
            rows = (
                scalar(*(operands[start + lane % count] for start, count in spans))
                for lane in range(lanes)
            )
            *results, lane_flags = zip(*rows, strict=True)
            flags = 0
            for flag_bits in lane_flags:
                flags |= flag_bits
            return *(bits for result in results for bits in result), flags

        return apply_lanewise


def _check_operand_count(name: str, count: int, operands: Sequence[int]) -> None:
    if len(operands) != count:
        raise TypeError(f"{name} takes {count} operand{'s' * (count != 1)}, not {len(operands)}")


def _decode_operands(name: str, types: Sequence[Type], operands: Sequence[int]) -> list[Value]:
    _check_operand_count(name, len(types), operands)
    values: list[Value] = []
    for type, operand in zip(types, operands, strict=True):
        try:
            bits = index(operand)
        except TypeError:
            location = f"{name}: operand {len(values) + 1}"
            raise TypeError(f"{location} is {operand!r}; give its bit pattern, as an int") from None
        if bits >> type.width:
            raise ValueError(
                f"{name}: operand {len(values) + 1} is {bits:#x}, which does not fit {type};"
                f" give a bit pattern from 0 to {(1 << type.width) - 1:#x}"
            )
        values.append(type.decode(bits))
    return values
