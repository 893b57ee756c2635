"""Type-checks the expressions of test bodies and lowers them to steps."""

from collections.abc import Iterable

from ulpspec.model.bodies import Body
from ulpspec.model.types import Type
from ulpspec.sema.bodies.builder import BodyBuilder, build_form_expansion
from ulpspec.sema.bodies.overloads import OverloadTable
from ulpspec.syntax.ast import Expression

__all__ = ["BodyBuilder", "OverloadTable", "build_form_expansion", "check_body"]


def check_body(
    overload_table: OverloadTable,
    arguments: Iterable[tuple[str, Type]],
    node: Expression,
    hint: Type | None = None,
) -> Body:
    """Return the body that computes `node`, whose fragments must already be inlined."""
    builder = BodyBuilder(overload_table, arguments)
    return builder.build_body(builder.lower_statement(node, [hint]))
