"""Checks a stream of TestFloat-format lines, in constant memory."""

import re
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import TextIO

from ulpgen.build_system.parallel import map_in_parallel
from ulpspec.model.intrinsics import Operation
from ulpspec.model.modes import Environment
from ulpspec.model.types import count_hex_digits
from ulpspec.oracle.lanes import admits_lanes, join_outcomes, split_operands
from ulpspec.oracle.notation import format_flag_names, format_hex_bits, format_value
from ulpspec.oracle.operations import make_oracle
from ulpspec.oracle.outcomes import Contract, Outcome, compute_expected_results
from ulpspec.support.diagnostics import InputError

MAX_LINE_LENGTH = 1 << 16


class Verifier:
    """Checks test vectors for one operation against the oracle, and counts the mismatches."""

    def __init__(self, operation: Operation, environment: Environment, source: str) -> None:
        self.operation, self.source = operation, source
        self.scalar = operation.with_lanes(None)
        self.evaluate_lane = make_oracle(self.scalar, environment, stream=True)
        self.evaluate = self.evaluate_preferred if operation.lanes else self.evaluate_lane
        self.checked_count = self.mismatch_count = 0
        self.types = operation.inputs + operation.outputs
        # Fields must have their full width, so that a truncated line is rejected.
        fields = [_make_field_pattern(type.width) for type in self.types] + ["[01][0-9A-Fa-f]"]
        self.patterns = [re.compile(field) for field in fields]
        self.canonical_block_pattern = re.compile(f"(?:{' '.join(fields)}\n)*+")

    def find_mismatches(self, file: TextIO, workers: int | None) -> Iterator[str]:
        """Yield each line of `file` that the oracle rejects, followed by the expected result."""
        with map_in_parallel(self.check_block, self.read_blocks(file), workers) as results:
            for case_count, messages in results:
                self.checked_count += case_count
                self.mismatch_count += len(messages)
                yield from messages
        if not self.checked_count:
            raise InputError(f"{self.source} contains no line to check")

    def read_blocks(self, file: TextIO) -> Iterator[tuple[int, str]]:
        """Yield blocks of whole lines from `file`, as (first line number, text)."""
        line_number = 1
        try:
            while block := file.read(MAX_LINE_LENGTH) + file.readline(MAX_LINE_LENGTH):
                yield line_number, block
                line_number += block.count("\n")
        except UnicodeDecodeError:
            raise InputError(f"{self.source}: error: input is not UTF-8 text") from None

    def check_block(self, numbered_block: tuple[int, str]) -> tuple[int, list[str]]:
        """Return the case count of `numbered_block`, and a message for each mismatch.

        Lines are parsed in bulk, because parsing one alone takes as long as checking it.
        """
        first_line_number, block = numbered_block
        lines, messages = block.split("\n"), []
        line_numbers: Sequence[int] = range(first_line_number, first_line_number + len(lines) - 1)
        if not self.canonical_block_pattern.fullmatch(block):
            lines = [self.validate_line(line, n) for n, line in enumerate(lines, first_line_number)]
            line_numbers = [
                line_number
                for line_number, line in enumerate(lines, first_line_number)
                if line.strip()
            ]
            block = " ".join(lines)
        fields = list(map(int, block.split(), repeat(16)))
        columns = [fields[i :: len(self.patterns)] for i in range(len(self.patterns))]
        input_count = len(self.operation.inputs)
        operands, results = (
            list(zip(*c, strict=True)) for c in (columns[:input_count], columns[input_count:-1])
        )
        rows = zip(
            line_numbers, operands, results, columns[-1], map(self.evaluate, operands), strict=True
        )
        for line_number, inputs, outputs, flags, outcomes in rows:
            if outcomes[0][0] != outputs or outcomes[0][1] != flags:
                values = (*inputs, *outputs, flags)
                if not self.is_allowed(inputs, outputs, flags):
                    source_line = lines[line_number - first_line_number].strip()
                    line = f"{self.source}:{line_number}: {source_line}"
                    messages.append(f"{line}\n{self.format_mismatch(outcomes, values)}")
        return len(operands), messages

    def validate_line(self, line: str, line_number: int) -> str:
        """Return `line` without its comment; raise `InputError` if it is malformed."""
        error_prefix, code = f"{self.source}:{line_number}: error:", line.partition("#")[0]
        fields = code.split()
        if len(line) >= MAX_LINE_LENGTH:
            raise InputError(
                f"{error_prefix} a line may have at most {MAX_LINE_LENGTH:,} characters"
            )
        if "\0" in line:
            raise InputError(f"{error_prefix} input is not UTF-8 text")
        if fields and len(fields) != len(self.patterns):
            raise InputError(
                f"{error_prefix} expected {len(self.patterns)} fields separated by spaces"
                f" (operands, result and flags), but found {len(fields)}"
            )
        expected_fields = [f"{type} as {count_hex_digits(type)} hex digits" for type in self.types]
        for field, pattern, expected_field in zip(
            fields, self.patterns, [*expected_fields, "flags, 00 to 1F"], strict=False
        ):
            if not pattern.fullmatch(field):
                raise InputError(
                    f"{error_prefix} expected {expected_field}, but found {field[:80]!r}"
                )
        return code

    def evaluate_preferred(self, operands: Sequence[int]) -> tuple[Outcome, ...]:
        """Return only the preferred outcome of a vector, whose alternatives may be too many."""
        lanes = split_operands(self.operation, operands)
        return (join_outcomes([self.evaluate_lane(lane)[0] for lane in lanes]),)

    def is_allowed(self, operands: Sequence[int], results: Sequence[int], flags: int) -> bool:
        """Return whether the oracle allows `results` and `flags` for `operands`."""
        inputs, outputs = self.scalar.inputs, self.scalar.outputs
        lanes = [
            compute_expected_results(self.evaluate_lane(lane), Contract.IEEE, inputs, lane, outputs)
            for lane in split_operands(self.operation, operands)
        ]
        return admits_lanes(lanes, results, flags)

    def format_mismatch(self, outcomes: tuple[Outcome, ...], values: tuple[int, ...]) -> str:
        """Return the operands, the expected `outcomes` and the observed result in `values`."""
        inputs, outputs = self.operation.inputs, self.operation.outputs

        def format_result(results: tuple[int, ...], flags: int) -> str:
            bits = " ".join(map(format_hex_bits, outputs, results))
            text = ", ".join(map(format_value, outputs, results))
            return f"{bits} {flags:02X} ({text}, raising {format_flag_names(flags)})"

        expected = (format_result(o.values, o.flags) for o in outcomes if o.range_end is None)
        return (
            f"  operands {', '.join(map(format_value, inputs, values))}\n"
            f"  expected {' or '.join(expected)}\n"
            f"  observed {format_result(values[len(inputs) : -1], values[-1])}"
        )


def _make_field_pattern(width: int) -> str:
    """Return a regex for hex digits whose value fits in `width` bits."""
    digits, extra_bits = divmod(width, 4)
    return (f"[0-{(1 << extra_bits) - 1}]" if extra_bits else "") + f"[0-9A-Fa-f]{{{digits}}}"
