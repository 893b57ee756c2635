"""Test groups for bodies with several steps: compositions and executable suites."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial

from ulpgen.backends.execute.cases import HARNESS_ROUNDINGS, build_hex_format, format_body_table
from ulpgen.backends.execute.kernels import Kernel, TestGroup, format_kernel_name
from ulpgen.backends.execute.settings import find_skip_reason, relax_body
from ulpspec.model.bodies import Body
from ulpspec.model.compositions import CompositionRule, Rows
from ulpspec.model.suites import Suite, SuiteFunction
from ulpspec.model.types import Scalar
from ulpspec.oracle.columns import is_scalar_body
from ulpspec.sema.composition_expansion import build_edge_case_rows, expand_compositions


def build_composition_test_groups(rule: CompositionRule) -> Iterator[TestGroup]:
    """Yield a test group for each composition of `rule` in each of its forms."""
    for composition in expand_compositions(rule):
        name, body = composition.name, composition.body
        for strict in rule.get_forms(body):
            kernels = [
                Kernel(
                    format_kernel_name(name, strict, lanes),
                    body,
                    strict,
                    lanes,
                    rule.targets,
                    rule.stages,
                    name,
                    composition.types,
                    skip_reason=_find_rounding_conflict(body),
                )
                for lanes in (rule.lanes if is_scalar_body(body) else (1,))
            ]
            cases = partial(_format_table, body, composition.rows, strict)
            yield TestGroup(format_kernel_name(name, strict), composition.text, kernels, cases)


def build_suite_test_groups(suite: Suite) -> Iterator[TestGroup]:
    """Yield a test group for each executable function of `suite`."""
    for function in (function for function in suite.functions if function.execute):
        name, body, strict = f"{suite.name}.{function.name}", relax_body(function), function.strict
        targets = tuple(target.name for target in function.targets if target.runner)
        reason = find_skip_reason(function) or _find_rounding_conflict(body)
        kernel = Kernel(
            name, body, strict, 1, targets, test=name, function=function, skip_reason=reason
        )
        cases = partial(_format_table, body, partial(_list_function_rows, function), strict)
        yield TestGroup(name, f"{function.name} ({function.span})", [kernel], cases)


def _list_function_rows(function: SuiteFunction) -> Rows:
    explicit_rows = (case.operands for case in function.cases)
    return tuple(dict.fromkeys([*explicit_rows, *build_edge_case_rows(function.steps.inputs)]))


def _find_rounding_conflict(body: Body) -> str:
    """Return why no rounding mode of the harness suits `body`, or "" if one does."""
    assumed = body.assumed_roundings
    if not assumed or any(assumed == {mode} for mode in HARNESS_ROUNDINGS):
        return ""
    return f"it assumes rounding {' and '.join(sorted(assumed))}, which fesetround cannot set"


def _format_table(body: Body, list_rows: Callable[[], Rows], strict: bool) -> str:
    operands = list_rows()
    return format_body_table(body, operands, strict, _format_operand_rows(body.inputs, operands))


@lru_cache(maxsize=256)
def _format_operand_rows(types: tuple[Scalar, ...], rows: Rows) -> Sequence[str]:
    format = build_hex_format(types)
    return [format % row for row in rows]
