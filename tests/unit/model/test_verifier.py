"""The IR verifier accepts the shipped functions, and rejects each kind of malformed function."""

import re
from dataclasses import replace
from itertools import islice

import pytest

from ulpspec.c.lowering import lower_statement
from ulpspec.model.bodies import (
    BasicBlock,
    Body,
    Branch,
    Compute,
    ConditionalBranch,
    Constant,
    Fusion,
    Load,
    Phi,
    Reinterpret,
    Return,
    Shuffle,
    ShuffleKind,
    Store,
    Variable,
)
from ulpspec.model.ir.verifier import VerificationError, verify_function
from ulpspec.model.types import BOOLEAN, Integer, Vector
from ulpspec.oracle.instantiation import find_operation
from ulpspec.sema.composition_expansion import expand_compositions

I32 = Integer(32)
CONDITION, X, Y, Z = Variable(0, BOOLEAN), Variable(1, I32), Variable(2, I32), Variable(3, I32)
PAIR = Variable(4, Vector(2, I32))
NAMES = ("condition", "x", "y", "z", "pair")
PHI = Phi((Y, X), ("then", "else"), Z)

DIAMOND = Body(
    (CONDITION,),
    (
        BasicBlock("entry", (Load("a", X),), ConditionalBranch(CONDITION, "then", "else")),
        BasicBlock("then", (Load("b", Y),), Branch("join")),
        BasicBlock("else", (), Branch("join")),
        BasicBlock("join", (PHI, Store(Z, "a")), Return((Z,))),
    ),
    NAMES,
)


def replace_block(label, /, **fields):
    """Return `DIAMOND` with the `fields` of block `label` replaced."""
    blocks = (b._replace(**fields) if b.label == label else b for b in DIAMOND.blocks)
    return replace(DIAMOND, blocks=tuple(blocks))


def replace_join(*instructions):
    return replace_block("join", instructions=instructions)


def assert_rejected(body, message):
    with pytest.raises(VerificationError, match=re.escape(message)):
        verify_function(body)


def test_accepts_every_function_of_the_shipped_c_suites(catalogue):
    bodies = {
        lower_statement(statement, configuration.compiler)
        for suite in catalogue.c.suites
        for statement in suite.statements
        for configuration in suite.configurations
    }
    assert any(len(body.blocks) > 1 for body in bodies)
    for body in bodies:
        verify_function(body)


def test_accepts_a_sample_of_each_composition_rule(catalogue):
    assert catalogue.compositions.rules
    for rule in catalogue.compositions.rules:
        for composition in islice(expand_compositions(rule), 20):
            verify_function(composition.body)


def test_accepts_a_diamond():
    verify_function(DIAMOND)


MALFORMED_FUNCTIONS = {
    "no entry block": replace(DIAMOND, blocks=()),
    "two blocks have the label 'then'": replace(
        DIAMOND, blocks=DIAMOND.blocks[1:2] + DIAMOND.blocks[1:]
    ),
    "'else' does not end in a terminator": replace_block("else", terminator=Store(X, "a")),
    "'else' has more than one terminator": replace_block("else", instructions=(Branch("join"),)),
    "'else' returns, but is not the last": replace_block("else", terminator=Return((X,))),
    "'exit' of 'else' is not a later block": replace_block("else", terminator=Branch("exit")),
    "'then' of 'else' is not a later block": replace_block("else", terminator=Branch("then")),
    "'else' is unreachable": replace_block("entry", terminator=Branch("then")),
    "follows another instruction": replace_join(Store(X, "a"), PHI),
    "lists ['then'], but": replace_join(Phi((Y,), ("then",), Z)),
    "lists ['then', 'entry'], but": replace_join(Phi((Y, X), ("then", "entry"), Z)),
    "the predecessors are []": replace_block("entry", instructions=(Phi((), (), X),)),
    "one operand for each predecessor": replace_join(PHI._replace(operands=(Y,))),
    "%1 is defined more than once": replace_block("else", instructions=(Load("a", X),)),
    "%3 has no name": replace(DIAMOND, names=NAMES[:3]),
    "%2 dominates its use in block 'else'": replace_block("else", instructions=(Store(Y, "a"),)),
    "%2 dominates its use in block 'then'": replace_block(
        "then", instructions=(Store(Y, "a"), Load("b", Y))
    ),
    "%2 dominates its use in block 'join'": replace_join(PHI._replace(operands=(X, Y))),
    "%3 dominates its use in block 'join'": replace_join(),
    "a constant of i32 has 2 lanes": replace_join(PHI, Store(Constant(I32, (0, 0)), "a")),
    "(i1) for the branch condition": replace_block(
        "entry", terminator=ConditionalBranch(X, "then", "else")
    ),
    "(i32, i32) for the operands of a phi": replace_join(PHI._replace(operands=(Y, CONDITION))),
    "(i32) for @a, not (i1)": replace_join(PHI, Store(CONDITION, "a")),
    "of the same width": replace_join(PHI, Reinterpret((X,), (PAIR,))),
    "differ in element type": replace_join(
        PHI, Shuffle(ShuffleKind.SPLAT, (CONDITION,), (0, 0), (PAIR,))
    ),
    "out of range for 1 lanes": replace_join(
        PHI, Shuffle(ShuffleKind.SPLAT, (X,), (0, 1), (PAIR,))
    ),
    "one result of 3 lanes": replace_join(
        PHI, Shuffle(ShuffleKind.SPLAT, (X,), (0, 0, 0), (PAIR,))
    ),
}


@pytest.mark.parametrize("message", MALFORMED_FUNCTIONS)
def test_rejects_a_malformed_function(message):
    assert_rejected(MALFORMED_FUNCTIONS[message], message)


def test_rejects_a_malformed_computation(catalogue):
    fneg, fma = (find_operation(catalogue.intrinsics, name) for name in ("fneg.f32", "fma.f32"))
    operand, result = Variable(1, fneg.parameters[0]), Variable(2, fneg.results[0])

    def build_body(**fields):
        step = Compute(fneg, (operand,), (result,))._replace(**fields)
        return Body.from_steps([CONDITION, operand], [step], [], NAMES)

    def build_expansion(arguments, results):
        return build_body(expansion=Body.from_steps(arguments, [], results, NAMES))

    verify_function(build_body())
    assert_rejected(build_body(operands=(CONDITION,)), "(float) for the operands of fneg.f32")
    assert_rejected(build_body(operands=(operand, operand)), "not (float, float)")
    assert_rejected(build_body(results=(Y,)), "(float) for the results of fneg.f32")
    assert_rejected(build_body(fusions=(Fusion(fma, (operand,), None),)), "operands of fma.f32")
    assert_rejected(build_body(fusions=(Fusion(fma, (result,) * 3, None),)), "%2 dominates")
    assert_rejected(build_expansion([operand], [result]), "%2 dominates")
    assert_rejected(build_expansion([X], [X]), "the arguments of the expansion of fneg.f32")
    assert_rejected(build_expansion([operand], []), "the results of the expansion of fneg.f32")
