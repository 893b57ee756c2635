"""A different wrong value on the witness of a shipped known bug is reported as a new finding."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import product
from random import Random
from typing import NamedTuple

from ulpgen.backends.execute.cases import (
    HARNESS_ROUNDINGS,
    build_hex_format,
    format_flag_letters,
    format_value_set,
)
from ulpgen.backends.execute.kernels import Kernel
from ulpgen.backends.fold.families import list_fold_families
from ulpgen.backends.fold.known_bugs import list_witness_calls
from ulpgen.backends.fold.values import Mode, compute_allowed_folds
from ulpgen.emit.driver_files import make_execution_target
from ulpgen.runner.collectors.c_bodies import build_operation_body
from ulpgen.runner.collectors.c_symptoms import SymptomChecker
from ulpgen.runner.collectors.fold import is_explained
from ulpgen.runner.kernel_matching import KernelMatcher
from ulpgen.runner.mismatches import parse_mismatch
from ulpspec.known_bugs.symptoms import is_nan_bits
from ulpspec.model.bodies import Constant, Variable
from ulpspec.model.known_bugs import Failure, Stage
from ulpspec.model.modes import Environment, Rounding
from ulpspec.model.types import Scalar
from ulpspec.oracle.bodies import make_body_oracle
from ulpspec.oracle.instantiation import find_operation
from ulpspec.oracle.literals import encode_literal_lanes
from ulpspec.oracle.results import ValueSet
from ulpspec.sema.composition_expansion import expand_compositions

MIN_REPORTED_FRACTION = 0.95
MIN_TESTED_FRACTION = 0.98


class InjectionSite(NamedTuple):
    """One output of a witness in one configuration, with its known-bug matcher."""

    type: Scalar
    expected: ValueSet
    is_known: Callable
    """Takes the known bugs and the bits of the output."""


def read_operands(bug, types):
    return sum(map(encode_literal_lanes, bug.witness.arguments, types), ())


def get_llvm_version(bug):
    return max(bug.versions, default=22)


def replace_output(expected_sets, index, bits):
    return [bits if i == index else lane.bounds[0] for i, lane in enumerate(expected_sets)]


@cache
def index_compositions(rule):
    return {composition.name: composition for composition in expand_compositions(rule)}


def list_kernels(catalogue, bug):
    """Yield the witness as a kernel and operands: loaded from memory, then as constants."""
    name = bug.witness.callee.text
    if operation := find_operation(catalogue.intrinsics, name):
        body = build_operation_body(operation.with_lanes(None))
        types = [argument.type for argument in body.arguments]
        yield Kernel(name, body, False), read_operands(bug, types)
        literals = tuple(
            map(Constant, types, map(encode_literal_lanes, bug.witness.arguments, types))
        )

        results = tuple(Variable(index, result.type) for index, result in enumerate(body.results))
        step = body.steps[0]._replace(operands=literals, results=results)
        yield Kernel(name, replace(body.replace_steps([step], results), arguments=()), False), ()
    else:
        [rule] = (r for r in catalogue.compositions.rules if r.name == name.partition(".")[0])
        named_composition = index_compositions(rule)[name]
        kernel = Kernel(
            name, named_composition.body, False, test=name, types=named_composition.types
        )
        yield kernel, read_operands(
            bug, [argument.type for argument in named_composition.body.arguments]
        )


def list_kernel_sites(catalogue, bug):
    stage = Stage.CODEGEN if Stage.CODEGEN in bug.stages else Stage.OPTIMIZE
    targets = [t for t in bug.targets or catalogue.targets if catalogue.targets[t].runner]
    forms = (False, True) if bug.strict is None else (bug.strict,)
    for target, version, (template, operands), strict, lanes, case_count in product(
        targets, bug.versions or [22], list_kernels(catalogue, bug), forms, (1, 4, 8, 2, 3), (1, 2)
    ):
        strict, body = strict or template.body.strict, template.body
        kernel = replace(template, strict=strict, lanes=lanes)
        arguments = (kernel, stage, version, make_execution_target(catalogue.targets[target]))
        if case_count > lanes or not KernelMatcher([bug], *arguments).bugs:
            continue
        for rounding in HARNESS_ROUNDINGS if strict else [Rounding.NEAREST]:
            expected = make_body_oracle(body, Environment(rounding), strict, llvm_version=version)(
                operands
            )
            case = build_hex_format(body.inputs) % operands
            case += "".join(map(format_value_set, body.outputs, expected.lanes))
            case += format_flag_letters(expected.required_flags, expected.optional_flags)
            for index, type in enumerate(body.outputs):
                context = (arguments, rounding, [case] * case_count, expected, index)
                yield InjectionSite(
                    type, expected.lanes[index], partial(match_kernel_output, *context)
                )


def match_kernel_output(arguments, rounding, cases, expected, index, bugs, bits):
    body = arguments[0].body
    outputs = build_hex_format(body.outputs) % tuple(replace_output(expected.lanes, index, bits))
    line = "|".join([rounding, "0", outputs, format_flag_letters(expected.required_flags), *cases])
    return KernelMatcher(bugs, *arguments).match_mismatch(parse_mismatch(line, body, False))


def list_fold_sites(catalogue, bug):
    calls = (
        call
        for family in list_fold_families(catalogue)
        for call in list_witness_calls(family.subjects, bug)
    )
    for call in calls:
        for rounding in call.roundings:
            [type] = call.operation.outputs
            [[values]] = compute_allowed_folds(
                call._replace(mode=Mode(rounding, call.mode.exceptions))
            ).alternatives
            yield InjectionSite(type, values, partial(match_folded_output, bug.name, call))


def match_folded_output(name, call, bugs, bits):
    """Match `bits` against only the bug called `name`, which owns the folding test."""
    [bug] = (candidate for candidate in bugs if candidate.name == name)
    output = f"  ret i{call.operation.outputs[0].width} {bits}\n"
    return is_explained(bug, call, get_llvm_version(bug), Failure.WRONG_VALUE, output)


def list_c_sites(catalogue, bug):
    name, target = bug.witness.callee.text, catalogue.targets[(*bug.targets, "x86_64")[0]]
    test = SymptomChecker(catalogue, target, get_llvm_version(bug)).find_test(name)
    body = test.paths[0].body
    types = [type for _, type in test.variables or ()] or [
        argument.type for argument in body.arguments
    ]
    operands = read_operands(bug, types)
    for rounding in HARNESS_ROUNDINGS:
        expected = make_body_oracle(body, Environment(rounding), strict=True)(operands).lanes
        sets = (",".join(f"{low:X}..{high:X}" for low, high in lane.ranges) for lane in expected)
        report = {"test": name, "rounding": rounding, "allowed": f"{' '.join(sets)} -"}
        report["operands"] = ",".join(f"{bits:X}" for bits in operands)
        context = (catalogue, target, bug, report, expected)
        yield InjectionSite(test.outputs[0], expected[0], partial(match_c_output, *context))


def match_c_output(catalogue, target, owner, report, expected, bugs, bits):
    """The harness would list `owner` and the other C bugs of the target."""
    active = (bug for bug in bugs if Stage.C in bug.stages and target.name in bug.targets)
    names = ",".join({owner.name, *(bug.name for bug in active)})
    observed = " ".join(f"{output_bits:X}" for output_bits in replace_output(expected, 0, bits))
    checker = SymptomChecker(replace(catalogue, known=bugs), target, get_llvm_version(owner))
    return checker.match_report(report | {"observed": f"{observed} -", "bugs": names})


def generate_wrong_values(site, seed):
    """Return both neighbors, a flipped sign, two flipped bits and two random patterns."""
    random, width, bits = Random(seed), site.type.width, site.expected.bounds[0]
    candidates = [site.expected.bounds[1] + 1, bits - 1, bits ^ 1 << width - 1]
    candidates += [bits ^ 1 << random.randrange(width) for _ in range(2)]
    candidates += [random.getrandbits(width) for _ in range(2)]

    def is_allowed(value):
        """Some targets, and C, allow any quiet NaN where a NaN is expected."""
        if (
            is_nan_bits(site.type, bits)
            and bits & site.type.quiet_bit
            and value & site.type.nan_bits == site.type.nan_bits
        ):
            return True
        return site.expected.contains(value)

    return [
        value
        for value in {candidate % (1 << width) for candidate in candidates}
        if not is_allowed(value)
    ]


def count_hidden_values(catalogue):
    """Return the counts of hidden and injected values for each wrong-value entry and matcher.

    The counts are None if no wrong value can be injected under the entry's condition on its
    witness.
    """
    counts = {}
    for bug in (bug for bug in catalogue.known if Failure.WRONG_VALUE in bug.failures):
        matchers = {Stage.FOLD: list_fold_sites, Stage.C: list_c_sites}
        for list_sites in {matchers.get(stage, list_kernel_sites) for stage in bug.stages}:
            key, unrestricted = (bug.name, list_sites.__name__), (replace(bug, symptom=None),)
            counts[key] = None
            for site in list_sites(catalogue, bug):
                injected_values = generate_wrong_values(site, bug.name)
                # Without its symptom, a bug explains any value where its condition holds.
                if any(site.is_known(unrestricted, bits) for bits in injected_values):
                    known_count = sum(
                        bool(site.is_known(catalogue.known, bits)) for bits in injected_values
                    )
                    own_count = min(known_count, 1)  # one value may be the bug's own result
                    counts[key] = (known_count - own_count, len(injected_values) - own_count)
                    break
    return counts


def test_injected_wrong_values_are_reported_as_new(catalogue):
    counts = count_hidden_values(catalogue)
    for (name, _), pair in counts.items():
        if not pair or pair[0]:
            print(name, "hides {} of {} injected values".format(*pair) if pair else "is untested")
    tested = list(filter(None, counts.values()))
    hidden_count, injected_count = map(sum, zip(*tested, strict=True))
    print(f"{hidden_count} of {injected_count} values are hidden, under {len(tested)} entries")
    assert len(tested) >= MIN_TESTED_FRACTION * len(counts)
    assert 1 - hidden_count / injected_count >= MIN_REPORTED_FRACTION
