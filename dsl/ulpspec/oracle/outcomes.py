"""The oracle's outcomes, and the sets of bit patterns that they allow."""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum, auto
from functools import lru_cache
from math import inf
from typing import NamedTuple

from ulpspec.model.intrinsics import Nondeterminism
from ulpspec.model.modes import ALL_FLAGS, INEXACT, OVERFLOW, UNDERFLOW
from ulpspec.model.types import Format, Scalar
from ulpspec.oracle.results import ExpectedResult, Ranges, ValueSet


class Outcome(NamedTuple):
    """One allowed behaviour of an operation. The oracle lists the preferred outcome first."""

    values: tuple[int, ...]
    """The preferred bits of each output."""
    flags: int
    freedoms: tuple[Nondeterminism, ...]
    optional: int = 0
    """Flags that may or may not be raised, regardless of `flags`."""
    tolerance: float | None = None
    """For a library function, the ulps of error that a compiler is allowed; may be infinite."""
    before: int | None = None
    """The first LLVM version whose IR no longer allows it."""
    range_end: int | None = None
    """If set, a compiler may give any number from the one value to this bit pattern."""


class Contract(StrEnum):
    """The specification that a result is tested against. Each leaves other details open."""

    IEEE = auto()
    """Hardware and soft-float libraries: correctly rounded, and any quiet NaN."""
    C = auto()
    """As IEEE, but within the spec's accuracy."""
    CONSTRAINED = auto()
    """As C, but a NaN's payload is zero or an operand's."""
    PLAIN = auto()
    """As CONSTRAINED, but a NaN may stay signalling, and flags mean nothing."""


_DETERMINISTIC = Nondeterminism.NONE
_ANY_NAN = Nondeterminism.NAN
_QUIET_NAN = Nondeterminism.QUIET_NAN
_new_tuple = tuple.__new__  # faster than calling a NamedTuple class
_IEEE, _PLAIN = Contract.IEEE, Contract.PLAIN  # a member is slow to look up in its class


def compute_expected_results(
    outcomes: Iterable[Outcome],
    contract: Contract,
    inputs: tuple[Scalar, ...],
    operands: Sequence[int],
    outputs: Sequence[Scalar],
    llvm_version: int = 0,
) -> tuple[ExpectedResult, ...]:
    """Return every alternative that `contract` allows among the oracle's `outcomes`.

    An `llvm_version` of 0 allows what any version does.
    """
    alternatives: list[ExpectedResult] = []
    for values, flags, freedoms, optional, tolerance, before, range_end in outcomes:
        if before and llvm_version >= before:
            continue
        if contract is _IEEE:
            if range_end is not None:
                continue
            tolerance = None
        if tolerance is not None or range_end is not None:
            # C does not specify whether a library function raises these spuriously, or at all.
            optional |= INEXACT | UNDERFLOW
        value_sets: list[ValueSet] = []
        for index, bits in enumerate(values):
            nondeterminism, type = freedoms[index], outputs[index]
            if nondeterminism is _DETERMINISTIC and not tolerance and range_end is None:
                value_sets.append(_new_tuple(ValueSet, (((bits, bits),), False)))
            elif nondeterminism not in (_DETERMINISTIC, _ANY_NAN, _QUIET_NAN) or tolerance == inf:
                value_sets.append(ValueSet.from_type(type, nondeterminism is Nondeterminism.POISON))
            elif not isinstance(type, Format):
                value_sets.append(_new_tuple(ValueSet, (((bits, bits),), False)))
            elif nondeterminism is not _DETERMINISTIC:
                is_quiet = nondeterminism is _QUIET_NAN and contract is _PLAIN
                payloads = filter(None, map(_get_nan_payload, inputs, operands))
                value_sets.append(
                    _compute_allowed_nans(
                        type, Contract.CONSTRAINED if is_quiet else contract, *payloads
                    )
                )
            else:
                ranges, may_overflow = _compute_interval(type, bits, range_end, int(tolerance or 0))
                value_sets.append(ValueSet(ranges))
                optional |= OVERFLOW if may_overflow else 0
        if contract is _PLAIN or tolerance == inf:
            optional = ALL_FLAGS
        alternative = _new_tuple(ExpectedResult, (tuple(value_sets), flags & ~optional, optional))
        if alternative not in alternatives:
            alternatives.append(alternative)
    return tuple(alternatives)


@lru_cache(maxsize=1 << 12)
def _get_nan_payload(type: Scalar, bits: int) -> tuple[int, int] | None:
    """Return the fraction field of `bits` and the precision of `type`, or None unless a NaN."""
    if isinstance(type, Format) and type.to_rank(bits) > type.max_rank + 1:
        return bits % (2 * type.quiet_bit or 1), type.precision
    return None


@lru_cache(maxsize=1 << 12)
def _compute_allowed_nans(
    format: Format, contract: Contract, *payloads: tuple[int, int]
) -> ValueSet:
    assert format.nan_bits is not None
    quiet_bit = format.quiet_bit
    if contract in (Contract.IEEE, Contract.C) or not quiet_bit:
        ranges = {(format.nan_bits, format.nan_bits + max(quiet_bit - 1, 0))}
    else:
        nans = {format.nan_bits}
        for payload, precision in payloads:
            fraction = payload << format.precision >> precision  # a conversion keeps the high bits
            nans.add(format.nan_bits | fraction)
            if contract is Contract.PLAIN and fraction:
                nans.add(format.nan_bits ^ quiet_bit | fraction)
        ranges = {(nan, nan) for nan in nans}
    sign = format.sign_bit
    return ValueSet(tuple(sorted(ranges | {(low | sign, high | sign) for low, high in ranges})))


def _compute_interval(
    format: Format, start: int, end: int | None, ulps: int
) -> tuple[Ranges, bool]:
    """Return the numbers from `start` to `end`, widened by `ulps` without a change of sign, and
    whether a computation that gives one of them may overflow. Infinity follows the largest number.
    """
    bounds = (start,) if end is None else (start, end)
    signs = sorted({bits & format.sign_bit for bits in bounds})
    ranges, may_overflow = list[tuple[int, int]](), False
    for sign in signs:
        ranks = [format.to_rank(bits) for bits in bounds if bits & format.sign_bit == sign]
        low, high = 0 if signs[1:] else max(min(ranks) - ulps, 0), max(ranks) + ulps
        may_overflow |= high > format.max_rank or (end is not None and high == format.max_rank)
        high = min(high, format.max_rank + bool(format.inf_bits))
        ranges += ((sign | a, sign | b) for a, b in _encode_rank_range(format, low, high))
    return tuple(ranges), may_overflow


def _encode_rank_range(format: Format, low: int, high: int) -> Iterator[tuple[int, int]]:
    """Yield the ranges of the canonical encodings whose ranks are `low` to `high`.

    With a stored leading bit, unnormal encodings lie between one binade and the next.
    """
    while low <= high:
        last = min(low | (1 << format.precision - 1) - 1, high) if format.explicit_one else high
        yield format.from_rank(low), format.from_rank(last)
        low = last + 1
