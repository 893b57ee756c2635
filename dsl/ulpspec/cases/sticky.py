"""Completes each rounding mode's cases, so that a single bit at every depth decides a result.

A depth counts bits below the guard bit: the round bit has depth 1.
"""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

from ulpspec.cases.operand_domains import (
    ClassifiedInputs,
    Dyadic,
    OperandDomain,
    Operands,
    encode_operands,
)
from ulpspec.cases.result_classification import get_memoized_evaluator, make_result_classifier
from ulpspec.cases.rounding import Inputs, generate_rounding_cases
from ulpspec.cases.seeded_random import SeededRandom
from ulpspec.cases.solver_selection import recognise_shape
from ulpspec.cases.sticky_paths import DEPTH_MARGIN, Datapath, Sweep, get_datapath, list_sweeps
from ulpspec.cases.target_results import RoundingBoundary, get_rounding_boundary
from ulpspec.model.intrinsics import Operation
from ulpspec.model.modes import Environment, Rounding
from ulpspec.model.terms import Term
from ulpspec.model.types import Format
from ulpspec.oracle.numbers import make_decoder
from ulpspec.oracle.operations import make_oracle

MAX_ATTEMPTS = 24
_OPERAND_KINDS = ("subnormals", "cancellation")
"""Kinds that test normalization shifts, which do not depend on the rounding mode."""
_SUBSET_INDEX = {Rounding.DOWNWARD: 1, Rounding.UPWARD: 2}
_SUBSET_COUNT = 3


class StickySignature(NamedTuple):
    """A result that is `side * 2**-depth` half ulps from a boundary, in magnitude."""

    datapath: Datapath | None
    side: int
    depth: int
    tie: bool
    """Whether the boundary is a tie that rounds to even against `side`, or else a number."""


class Completion(NamedTuple):
    """The inputs to add to a rounding mode's cases, and those that it can omit."""

    added: ClassifiedInputs
    redundant: frozenset[Operands] = frozenset()
    """Inputs that the mode can omit, because another mode has them and tests the same logic."""


class StickyPlan:
    """The single-bit cases of one rounding, for the modes with one kind of boundary."""

    def __init__(
        self, exact: Term, format: Format, inputs: Inputs, effort: float, boundary: RoundingBoundary
    ) -> None:
        shape = recognise_shape(exact)
        assert shape and len(shape.operands) == len(inputs)
        self.shape, self.format, self.boundary = shape, format, boundary
        rng = SeededRandom("sticky", format, *inputs, boundary.value)
        self.solver = shape.solver(shape.domains, shape.constant, format, rng, effort)
        self.evaluate, self.get_kind = get_memoized_evaluator(exact), make_result_classifier(format)
        self.decoders = [
            (make_decoder(domain.type), index, domain)
            for index, domain in zip(shape.operands, shape.domains, strict=True)
        ]
        self.order = [shape.operands.index(index) for index in range(len(inputs))]
        self.sweeps = list_sweeps(self.solver)
        self.covered: set[StickySignature] = set()
        self.operand_rows: list[Operands] = []
        self.above_tie_rows: list[Operands] = []
        self.modes = [mode for mode in Rounding if get_rounding_boundary(mode) is boundary]
        self.added: dict[Rounding, ClassifiedInputs] = {mode: {} for mode in self.modes}
        if self.sweeps:
            shared = generate_rounding_cases(exact, format, inputs, effort, None)
            self.measure_coverage(
                shared | generate_rounding_cases(exact, format, inputs, effort, boundary)
            )
            self.add_missing_cases()

    def get_completion(self, mode: Rounding) -> Completion:
        """Return the added and the redundant inputs for `mode`.

        Ties-to-even keeps every input. Each other mode keeps a third of the redundant ones.
        """
        if mode is Rounding.NEAREST:
            return Completion(self.added[mode])
        # With ties away from zero, the sticky bit of a result above a tie has no effect.
        rows = self.operand_rows + self.above_tie_rows * (mode is Rounding.NEAREST_AWAY)
        kept = rows[_SUBSET_INDEX.get(mode, 0) :: _SUBSET_COUNT]
        return Completion(self.added[mode], frozenset(rows).difference(kept))

    def measure_coverage(self, cases: ClassifiedInputs) -> None:
        """Record the signatures that `cases` cover, and the rows that may be redundant."""
        for row, kind in cases.items():
            if kind in _OPERAND_KINDS:
                self.operand_rows.append(row)
            elif _may_have_single_bit(kind) and (signature := self.get_signature(row)):
                self.covered.add(signature)
                if signature.tie and signature.side > 0 and signature.depth > 2:
                    self.above_tie_rows.append(row)

    def get_signature(self, row: Operands) -> StickySignature | None:
        """Return the signature of `row`, or None unless its result is one bit from a boundary."""
        _, mantissa, exponent, length = self.evaluate(row)
        if not mantissa or (top := exponent + length - 1) > self.format.emax:
            return None
        depth = max(top, self.format.emin) - self.format.precision - exponent
        if depth < 1:
            return None
        # The mantissa is odd. At depth 1 either side applies; a number is preferred to a tie.
        side = 1 if mantissa & 3 == 1 else -1
        halves = mantissa - side >> depth
        if halves << depth != mantissa - side or halves & 3 == 2 + side:
            return None
        datapath = get_datapath(self.solver, self.decode_values(row), top)
        return StickySignature(datapath, side, depth, bool(halves & 1))

    def decode_values(self, row: Operands) -> Iterator[Dyadic]:
        """Yield the solver's values for the operands `row`, with odd mantissas."""
        for decode, index, domain in self.decoders:
            negative, mantissa, exponent, _ = decode(row[index])
            yield domain.sign * (-mantissa if negative else mantissa), exponent + domain.shift

    def add_missing_cases(self) -> None:
        """Add a case for each required signature that is not yet covered."""
        max_depth = max(sweep.max_depth for sweep in self.sweeps)
        for depth, side in product(range(1, max_depth + 1), (1, -1)):
            if sweeps := [s for s in self.sweeps if s.side == side and depth <= s.max_depth]:
                for sweep, tie, modes in self.list_requirements(sweeps, depth):
                    self.add_case(sweep, depth, tie, modes)

    def list_requirements(
        self, sweeps: Sequence[Sweep], depth: int
    ) -> Iterator[tuple[Sweep, bool, Sequence[Rounding]]]:
        """Yield each required sweep at `depth`, whether it is at a tie, and its modes.

        Every mode covers the first sweep; a mode whose value changes covers each other one.
        """
        first, side = sweeps[0], sweeps[0].side
        if self.boundary is RoundingBoundary.NUMBERS:
            yield first, False, self.modes
            away = Rounding.UPWARD if _get_sign(depth) > 0 else Rounding.DOWNWARD
            for sweep in sweeps[1:]:
                yield sweep, False, [away if side > 0 else Rounding.TOWARD_ZERO]
        elif not 1 < depth <= first.max_tie_depth:
            yield first, False, self.modes
        elif side < 0:
            yield first, True, self.modes
        else:
            yield first, True, [Rounding.NEAREST]
            yield first, False, [Rounding.NEAREST_AWAY]

    def add_case(self, sweep: Sweep, depth: int, tie: bool, modes: Sequence[Rounding]) -> None:
        """Add a case for `sweep` at `depth` to each of `modes`.

        Adds nothing if the case exists, or if `MAX_ATTEMPTS` attempts do not find one.
        """
        expected = StickySignature(sweep.datapath, sweep.side, depth, tie)
        targets, precision = self.solver.targets, self.format.precision
        for _ in range(0 if expected in self.covered else MAX_ATTEMPTS):
            ending = 2 - sweep.side if tie else 2 * targets.rng.draw_bits(1)
            exponent = targets.draw_exponent(depth)
            target = targets.draw_target(
                precision, exponent, ending, sweep.side, depth, _get_sign(depth)
            )
            if (values := sweep.solve(target)) and (
                encoded := encode_operands(self.shape.domains, values)
            ):
                row = tuple([encoded[index] for index in self.order])
                if self.get_signature(row) == expected:
                    kind = self.get_kind(self.evaluate(row))
                    for mode in modes:
                        self.added[mode][row] = kind
                    return


get_sticky_plan = lru_cache(maxsize=64)(StickyPlan)


@cache
def _may_have_single_bit(kind: str) -> bool:
    """Return False for kinds that need no evaluation: exact results, ties and overflows."""
    last_word = kind.rpartition(" ")[2]
    return (
        last_word not in ("exact", "even", "odd") and "beyond" not in kind and ", tie" not in kind
    )


def _get_sign(depth: int) -> int:
    return 1 if depth & 1 else -1


def complete_integral_cases(operation: Operation, mode: Rounding) -> Completion:
    """Return single-fraction-bit cases for an `operation` that rounds to an integer."""
    domain, evaluate = OperandDomain(operation.inputs[0]), make_oracle(operation, Environment(mode))

    def measure_effect(boundary: tuple[int, bool]) -> tuple[bool, bool]:
        """Return whether a bit above 2 or 2.5 changes the value, and whether the flags."""
        sign, tie = boundary
        before, after = (
            evaluate((domain.encode(sign * (8 + 2 * tie + bit), -2) or 0,))[0] for bit in (0, 1)
        )
        return before.values != after.values, before.flags != after.flags

    sign, tie = boundary = max([(1, False), (-1, False), (1, True)], key=measure_effect)
    added: ClassifiedInputs = {}
    for depth in range(
        1, domain.precision + DEPTH_MARGIN + 1 if any(measure_effect(boundary)) else 0
    ):
        # With a fixed integer part, the bit also takes every index in the significand.
        for halves in (5, 1, 0) if tie else (2, 0):
            if (bits := domain.encode(sign * ((halves << depth) + 1), -1 - depth)) is not None:
                added[bits,] = f"integers: just above a {'half' if halves & 1 else 'whole number'}"
                break
    return Completion(added)
