"""The node classes agree with the grammar."""

import pickle
from pathlib import Path
from typing import get_args, get_origin, get_type_hints

import pytest

from ulpspec.support.source import Source, Span
from ulpspec.syntax import ast
from ulpspec.syntax.loader import read_specs
from ulpspec.syntax.parser import load_metamodel

# The parser converts the matches of these rules to other nodes, or to a list of declarations.
CONVERTED_RULES = {"Spec", "Expression", "Operand", "Prefix", "Operator"}
# The parser moves the operand of a suffix into the suffix's node.
ADDED_FIELDS = {"Call": {"callee"}, "Index": {"subject"}}


def get_field_types(node_class):
    return {name: hint for name, hint in get_type_hints(node_class).items() if name != "span"}


def has_type(value, hint):
    if get_origin(hint) is list:
        return type(value) is list and all(has_type(item, *get_args(hint)) for item in value)
    return isinstance(value, hint)


def test_every_grammar_rule_that_yields_a_node_has_a_class_with_its_fields():
    expected = {
        name: {*rule._tx_attrs, *ADDED_FIELDS.get(name, ())}
        for namespace in load_metamodel().namespaces.values()
        for name, rule in namespace.items()
        if rule._tx_attrs and name not in CONVERTED_RULES
    }
    assert {"Format", "Test", "CSuite", "Composition", "FoldingDeclaration"} <= expected.keys()
    assert expected.keys() - ast.NODE_CLASSES.keys() == set()
    assert {name: set(get_field_types(ast.NODE_CLASSES[name])) for name in expected} == expected


def test_fields_of_the_shipped_specs_have_their_declared_types():
    field_types = {cls: get_field_types(cls) for cls in ast.NODE_CLASSES.values()}
    mismatches = {
        (type(node).__name__, name)
        for declaration in read_specs([]).declarations
        for node in declaration.walk()
        for name, hint in field_types[type(node)].items()
        if not has_type(getattr(node, name), hint)
    }
    assert mismatches == set()


def test_replaced_node_keeps_its_class_and_fields_through_pickling():
    name = ast.Name(Span(Source(Path(), "", "a"), 0, 1), text="a")
    restored = pickle.loads(pickle.dumps(name.replace(text="b")))
    assert (type(restored), restored.text, restored.fields) == (ast.Name, "b", {"text": "b"})
    assert name.text == "a"
    with pytest.raises(AttributeError):
        _ = restored.items
