"""Prints how many faults of each kind our cases expose, and equally many random ones."""

import sys
from collections import Counter
from fnmatch import fnmatchcase

from benchmarks.mutation.bank import (
    draw_random_inputs,
    find_oracle_mismatches,
    find_surviving_faults,
    list_core_operations,
    list_faults,
    list_generated_inputs,
)

from ulpspec.api import load_catalogue

SAMPLE_STRIDE = 25
"""A fault that survives costs a run of every line, so random inputs test only a sample."""


def main(globs: list[str]) -> int:
    faults, missed, sampled, missed_at_random = Counter(), Counter(), Counter(), Counter()
    operations = list_core_operations(load_catalogue())
    operations = [op for op in operations if any(fnmatchcase(op.name, glob) for glob in globs)]
    line_count = 0
    for operation in operations:
        operation_faults, inputs = list_faults(operation), list_generated_inputs(operation)
        if mismatches := find_oracle_mismatches(operation, inputs):
            sys.exit(f"{operation}: the unit and the oracle differ on {mismatches[0]}")
        line_count += len(inputs)
        faults.update(fault.kind for fault in operation_faults)
        # A tininess fault must be detected under both tininess rules.
        tininess_faults = [fault for fault in operation_faults if fault.kind == "tininess"]
        surviving = find_surviving_faults(
            operation, operation_faults, inputs
        ) + find_surviving_faults(operation, tininess_faults, inputs, True)
        for fault in dict.fromkeys(surviving):
            print(f"missed in {operation}: {fault}", flush=True)
            missed[fault.kind] += 1
        sampled.update(fault.kind for fault in operation_faults[::SAMPLE_STRIDE])
        surviving = find_surviving_faults(
            operation, operation_faults[::SAMPLE_STRIDE], draw_random_inputs(operation, len(inputs))
        )
        missed_at_random.update(fault.kind for fault in surviving)
    print(f"{len(operations)} operations, {line_count:,} lines")
    print(f"{'kind':20}{'faults':>8}{'exposed':>9}{'sample':>9}{'exposed at random':>19}")
    counters = faults, faults - missed, sampled, sampled - missed_at_random
    for kind in [*sorted(faults), "all"]:
        row = [counter.total() if kind == "all" else counter[kind] for counter in counters]
        print("{:20}{:8,}{:9,}{:9,}{:19,}".format(kind, *row))
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["*"]))
