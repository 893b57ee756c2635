"""The abstract syntax tree: one class per grammar rule, with the rule's attributes as fields.

The field types are those of the grammar. Matrix expansion can replace any `Name` with another
expression, so a checker validates a name, for example with `parse_word`, before it relies on it.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Self, TypeGuard, dataclass_transform

from ulpspec.support.source import Span

NODE_CLASSES: dict[str, type[Node]] = {}
"""The node classes by name, which is the name of the grammar rule."""


@dataclass_transform(eq_default=False, kw_only_default=True)
class _NodeBase:
    """Gives each subclass a constructor that type checkers treat like a dataclass's.

    `dataclass` itself would compile a constructor for every class at each start-up.
    """

    __slots__ = ("__dict__", "fields", "span")

    def __init_subclass__(cls, kw_only: bool = True) -> None:
        """Accept `kw_only`, which only type checkers read."""

    def __init__(self, span: Span, **fields: Any) -> None:
        self.span = span
        self.fields = self.__dict__ = fields
        """The fields by name, for code that is generic over node classes."""


class Node(_NodeBase, kw_only=False):
    """One match of a grammar rule. Nodes compare by identity, and are never modified."""

    span: Span

    def __init_subclass__(cls) -> None:
        NODE_CLASSES[cls.__name__] = cls

    def replace(self, **fields: object) -> Self:
        """Return a copy of the node with `fields` replaced."""
        return create_node(type(self), self.span, self.fields | fields)

    def get_children(self) -> list[Node]:
        """Return the direct child nodes in field order."""
        child_nodes = []
        for value in self.fields.values():
            if type(value) is list:
                child_nodes += value
            elif isinstance(value, Node):
                child_nodes.append(value)
        return child_nodes

    def walk(self) -> Iterator[Node]:
        """Yield the node and all its descendants in source order."""
        stack: list[Node] = [self]
        while stack:
            yield (node := stack.pop())
            if type(node) is not Name:
                stack += node.get_children()[::-1]


# Expressions


class Expression(Node):
    """The base class of expressions."""


class Text(Expression):
    """The base class of expressions that are one token. `text` excludes the quotes."""

    text: str

    def get_children(self) -> list[Node]:
        return []


class Name(Text):
    """`a` or `T.max`"""


class Number(Text):
    """`1` or `0x1p-24`"""


class String(Text):
    """A string between double quotes."""


class Code(Text):
    """Code between backticks."""


class Unary(Expression):
    """`-a` or `not a`"""

    operator: str
    operand: Expression


class Binary(Expression):
    """`a + b`"""

    operator: str
    left: Expression
    right: Expression


class Call(Expression):
    """`f(a, b)`"""

    callee: Expression
    arguments: list[Expression]

    @property
    def callee_name(self) -> str:
        """The name that is called, or an empty string if `callee` is not a `Name`."""
        return self.callee.text if isinstance(self.callee, Name) else ""


class Index(Expression):
    """`v[0]`, or options as in `fadd[nnan]`"""

    subject: Expression
    items: list[Expression]


class List(Expression):
    """`[a, b]`"""

    items: list[Expression]


class Tuple(Expression):
    """`(a, b)`"""

    items: list[Expression]


class If(Expression):
    """`if a then b else c`"""

    condition: Expression
    then: Expression
    otherwise: Expression


class VectorType(Expression):
    """`<4 x float>`"""

    lanes: Expression
    element: Expression


# Properties and matrices


class Property(Node):
    """`key value, value`"""

    key: Name
    values: list[Expression]


class Matrix(Node):
    """`for axis, axis where condition`"""

    axes: list[Range | Table]
    condition: Expression | None


class Range(Node):
    """`name in [a, b]`"""

    name: Name
    values: Expression


class Table(Node):
    """`table { ... }`, whose first row holds the column names."""

    rows: list[Row]


class Row(Node):
    """One row of a table."""

    cells: list[Expression]


# Declarations


class Declaration(Node):
    """The base class of declarations that have a name."""

    name: Text


class Import(Node):
    """`import catalogue` or `import "file.ulp"`"""

    what: Text


class Broken(Node):
    """A declaration with a syntax error. `text` is its probable name."""

    text: str


class Format(Declaration):
    """`format name in sets { ... }`"""

    sets: list[Name]
    properties: list[Property]


class Types(Declaration):
    """`types name = members`"""

    members: list[Name]


class Fragment(Declaration):
    """`fragment name(parameters) = body`"""

    parameters: list[Name]
    body: Expression


class Target(Declaration):
    """`target name like base { ... }`"""

    base: Name | None
    properties: list[Property]


class Group(Declaration):
    """`group name = members`"""

    members: list[Name]


class Known(Declaration):
    """`known name { ... }`"""

    properties: list[Property]


class FoldingDeclaration(Declaration):
    """`fold name { ... }`"""

    matrix: Matrix | None
    properties: list[Property]


# Intrinsics


class Intrinsic(Declaration):
    """`intrinsic name<type_parameters>(parameters) -> results { ... }`"""

    type_parameters: list[TypeParameter]
    parameters: list[Parameter]
    results: Expression
    condition: Expression | None
    matrix: Matrix | None
    clauses: list[Let | When | Value | Case | Forms | Spelling | Property]


class IntrinsicRow(Intrinsic):
    """An intrinsic with the derived texts that matrix expansion also substitutes in."""

    family: String
    doc: String


class TypeParameter(Node):
    """`T in formats`"""

    name: Name
    domain: Expression


class Parameter(Node):
    """`name: immediate type`"""

    name: Name
    immediate: bool
    type: Expression


class Let(Node):
    """`let name = value`"""

    name: Name
    value: Expression


class When(Node):
    """`when condition -> answer also answer`"""

    condition: Expression
    answers: list[Answer]


class Value(Node):
    """`value answer also answer`"""

    answers: list[Answer]


class Answer(Node):
    """`value raises flags may raise flags before 20`"""

    value: Expression
    raises: list[Name]
    optional: list[Name]
    before: Number | None


class Case(Node):
    """`case (operands) for selectors -> answer`"""

    operands: Tuple
    selectors: list[Name]
    answer: Answer | None


class Forms(Node):
    """`llvm form, form`"""

    forms: list[Form]


class Form(Node):
    """One form of an `llvm` clause."""

    style: Name
    symbol: String | None
    expansion: Expression | None
    metadata: Text | None
    since: Number | None
    scalar: bool


class Spelling(Node):
    """`c code where condition`"""

    code: Code
    condition: Expression | None


# Compositions


class Composition(Declaration):
    """`compose name(parameters) { ... }`"""

    parameters: list[Input]
    matrix: Matrix | None
    properties: list[Property]


class Input(Node):
    """`name: type`"""

    name: Name
    type: Expression


class ValueList(Declaration):
    """`list name = members`"""

    members: list[Expression]


class ScalarOnly(Node):
    """`scalar globs before version`"""

    globs: list[String]
    version: Number | None


# Target tests


class Suite(Declaration):
    """`suite name { ... }`"""

    clauses: list[Test | RawIr | Switch | Property]


class Test(Declaration):
    """`test name(parameters) -> results { ... }`"""

    parameters: list[TestParameters]
    results: Expression | None
    matrix: Matrix | None
    clauses: list[Bind | Return | Store | RawIr | FoldCase | Expect | ExpectSet | Switch | Property]


class TestParameters(Node):
    """`a, b: qualifiers type`"""

    names: list[Name]
    qualifiers: list[Qualifier]
    type: Expression


class Qualifier(Node):
    """A keyword in `text`, or `addrspace(space)`."""

    text: str | None
    space: Expression | None


class Bind(Node):
    """`let (a, b) = value`"""

    names: list[Name]
    value: Expression


class Return(Node):
    """`return values`"""

    values: list[Expression]


class Store(Node):
    """`store qualifiers value to name`"""

    qualifiers: list[Qualifier]
    value: Expression
    name: Name | None


class RawIr(Node):
    """`ir code gives parameters`"""

    code: Code
    gives: list[TestParameters]


class FoldCase(Node):
    """`case (operands) -> result`"""

    operands: Tuple
    result: Expression | None


class Switch(Node):
    """`strict` or `execute`, with an optional `where`."""

    text: str
    condition: Expression | None


class Expect(Node):
    """`expect targets where condition: stage then stage`"""

    targets: list[Name]
    condition: Expression | None
    stages: list[Stage]


class Stage(Node):
    """One step of an `expect` line. `how` is `no`, `next` or `raw`."""

    how: str | None
    count: Text | None
    patterns: list[Text]
    joins: list[Join]


class Join(Node):
    """`and` or `or` between patterns."""

    text: str


class ExpectationSet(Declaration):
    """`expectation name(parameters) { ... }`"""

    parameters: list[Name]
    clauses: list[Expect | ExpectSet]


class ExpectSet(Node):
    """`expect name(arguments) where condition`"""

    name: Name
    arguments: list[Expression]
    condition: Expression | None


class Assembly(Declaration):
    """`assembly name like base { ... }`"""

    base: Name | None
    clauses: list[RegisterClass | Passing | Loading | Property]


class RegisterClass(Node):
    """`register name spellings in bank`"""

    name: Name
    spellings: list[Code]
    bank: Name | None


class Passing(Node):
    """`pass types in registers first to last size 2 for convention`"""

    types: list[AssemblyType]
    registers: Name
    first: Number
    last: Number
    size: Number | None
    convention: Name | None


class Loading(Node):
    """`load types with pattern`. `how` is `load` or `receive`."""

    how: str
    types: list[AssemblyType]
    pattern: Code


class AssemblyType(Node):
    """`float`, or `ptr[1]` with an address space."""

    type: Expression
    space: Number | None


# C


class CType(Declaration):
    """`ctype name { ... }`"""

    properties: list[Property]


class Dialect(Declaration):
    """`dialect name { ... }`"""

    properties: list[Property]


class Lowering(Declaration):
    """`lower name to intrinsic returning result without types`"""

    intrinsic: Name
    result: Text | None
    without: list[Text]
    matrix: Matrix | None


class CSuite(Declaration):
    """`c name(variables) { ... }`"""

    variables: list[CVariables]
    matrix: Matrix | None
    clauses: list[CTargets | CCase | Property]


class CSuiteRow(CSuite):
    """A C suite with its `##` comment, which matrix expansion also substitutes in."""

    doc: String


class CVariables(Node):
    """`a, b: type`"""

    names: list[Name]
    type: Expression


class CTargets(Node):
    """`on targets with options`"""

    targets: list[Expression]
    options: list[Expression]


class CCase(Node):
    """`case statements`"""

    statements: list[Expression]
    matrix: Matrix | None


def create_node[N: Node](node_class: type[N], span: Span, fields: dict[str, Any]) -> N:
    """Return a `node_class` node that takes ownership of `fields`, without copying them."""
    node = object.__new__(node_class)
    node.span = span
    node.fields = node.__dict__ = fields
    return node


def is_name(node: Node, *names: str) -> TypeGuard[Name]:
    """Return whether `node` is a `Name` whose text is one of `names`."""
    return type(node) is Name and node.text in names


def get_text(node: Node) -> str | None:
    """Return the text of `node` if it is a name, a number, a string or code, else None."""
    return node.text if isinstance(node, Text) else None


def get_operator(node: Node) -> str | None:
    """Return the operator of `node` if it is a unary or binary expression, else None."""
    return node.operator if isinstance(node, (Unary, Binary)) else None


def list_items(node: Expression) -> list[Expression]:
    """Return the members of a list or tuple `node`, or a list of `node` alone."""
    return list(node.items) if isinstance(node, (List, Tuple)) else [node]


def select_nodes[N: Node](nodes: Iterable[Node], *node_classes: type[N]) -> list[N]:
    """Return the `nodes` that are instances of one of `node_classes`."""
    return [node for node in nodes if isinstance(node, node_classes)]
