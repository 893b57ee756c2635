"""Computes the results that C allows for each case of an intrinsic."""

from collections.abc import Collection, Iterator, Sequence

from ulpgen.backends.c.known_bugs import find_matching_bugs
from ulpgen.backends.c.programs import C_ROUNDING_NAMES, Check
from ulpgen.emit.case_tables import Row, build_case_table
from ulpspec.cases import Case, Size
from ulpspec.model.intrinsics import Nondeterminism, Operation
from ulpspec.model.known_bugs import KnownBug
from ulpspec.model.modes import (
    ALL_FLAGS,
    INEXACT,
    INVALID,
    UNDERFLOW,
    Environment,
    Rounding,
    Tininess,
)
from ulpspec.model.types import Format, Scalar
from ulpspec.oracle.numbers import SNAN, get_tag, make_decoder
from ulpspec.oracle.operations import make_oracle
from ulpspec.oracle.outcomes import Contract, Outcome, compute_expected_results
from ulpspec.oracle.results import ExpectedResult


def build_intrinsic_checks(
    operation: Operation,
    excess: Collection[Scalar],
    bugs: tuple[KnownBug, ...],
    witnesses: Sequence[Case],
) -> Iterator[Check]:
    """Yield the checks of `operation` for `witnesses` and for its sampled cases.

    `excess` holds the formats that C may compute with excess precision.
    """
    intrinsic, inputs, outputs = operation.intrinsic, operation.inputs, operation.outputs
    has_unspecified_flags = intrinsic.arithmetic and not intrinsic.exceptions
    bug_matchers = {mode: find_matching_bugs(operation, mode, bugs) for mode in C_ROUNDING_NAMES}
    for rounding in (mode for mode in C_ROUNDING_NAMES if mode in operation.roundings):
        for case, outcomes in _list_rows(operation, rounding, witnesses):
            operands, preferred = case.operands, outcomes[0]
            if Nondeterminism.POISON in preferred.freedoms:
                continue  # what is poison in LLVM is undefined behaviour in C
            if has_unspecified_flags:
                outcomes = tuple(outcome._replace(optional=ALL_FLAGS) for outcome in outcomes)
            alternatives = compute_expected_results(outcomes, Contract.C, inputs, operands, outputs)
            if excess:
                alternatives += _compute_excess_precision_results(
                    operation, operands, excess, preferred
                )
            kind = case.kind if case.span == intrinsic.span else f"{case.kind} at {case.span}"
            is_mode_independent = not intrinsic.roundings and _is_valid_in_all_modes(
                operation, preferred
            )
            modes = tuple(C_ROUNDING_NAMES) if is_mode_independent else (rounding,)
            if not bugs:
                yield Check(modes, operands, alternatives, kind, ())
                continue
            for mode in modes:
                yield Check(
                    (mode,), operands, alternatives, kind, bug_matchers[mode](operands, preferred)
                )


def _list_rows(
    operation: Operation, rounding: Rounding, witnesses: Sequence[Case]
) -> Iterator[Row]:
    """Yield each case with its outcomes under both tininess rules."""
    # A result with an ulp tolerance barely tests a directed mode.
    use_small_table = operation.intrinsic.accuracy and rounding is not Rounding.NEAREST
    environment = Environment(rounding, Tininess.BEFORE)
    rows = [Row(case, make_oracle(operation, environment)(case.operands)) for case in witnesses]
    for row in (
        *rows,
        *build_case_table(operation, environment, Size.SMALL if use_small_table else Size.SAMPLE),
    ):
        # Only for a result that is tiny before rounding can the other rule differ.
        if any(outcome.flags & UNDERFLOW for outcome in row.outcomes):
            after = make_oracle(operation, Environment(rounding, Tininess.AFTER))
            row = Row(row.case, row.outcomes + after(row.case.operands))
        yield row


def _is_valid_in_all_modes(operation: Operation, outcome: Outcome) -> bool:
    """Return whether the round-to-nearest `outcome` is valid in every rounding mode.

    `operation` takes no rounding mode.
    """
    intrinsic = operation.intrinsic
    rounds = any(isinstance(type, Format) for type in operation.outputs) and intrinsic.arithmetic
    exact = bool(intrinsic.exceptions) and not outcome.flags & INEXACT
    return outcome.tolerance is None and (exact or not rounds)


def _compute_excess_precision_results(
    operation: Operation, operands: Sequence[int], excess: Collection[Scalar], outcome: Outcome
) -> tuple[ExpectedResult, ...]:
    """Return the additional results that `excess` precision allows.

    It converts the operands first, which quiets a signalling NaN.
    """
    pairs = list(zip(operation.inputs, operands, strict=True))
    signals = [type in excess and get_tag(make_decoder(type)(bits)) == SNAN for type, bits in pairs]
    if not any(signals) or outcome.flags & INVALID:
        return ()
    quiet = [
        bits | type.quiet_bit if signal and isinstance(type, Format) else bits
        for (type, bits), signal in zip(pairs, signals, strict=True)
    ]
    outcomes = [o._replace(flags=o.flags | INVALID) for o in make_oracle(operation)(quiet)]
    return compute_expected_results(
        outcomes, Contract.C, operation.inputs, quiet, operation.outputs
    )
