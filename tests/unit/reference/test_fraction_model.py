"""Random expressions, inline, through `let` and through fragments, against a model on fractions."""

from collections import Counter
from random import Random

import pytest

from support.fraction_model import (
    Evaluation,
    NotAnInteger,
    decode_half,
    encode_half,
    from_signed,
    require_integer,
)
from support.reference import build_reference_package, make_oracle_function
from ulpspec.api import load_catalogue
from ulpspec.model.modes import Environment, Rounding
from ulpspec.support.diagnostics import SpecError

# `n` and `m` are `multiple * stride + offset`, and occur only as exponents of `scale`. No result
# depends on the stride once it exceeds all other exponents, so the model can use a small one.
# Each stride is a multiple of 12, which keeps 2**stride modulo 3, 5 and 7.
MODEL_STRIDE = 12 * 200
STRIDES = [12 << 14, 12 << 18, 12 << 26, 12 << 58, 12 << 250]
HALVES = [0, 1, 0x3FF, 0x400, 0x3800, 0x3C00, 0x3C01, 0x3E00, 0x4200, 0x7BFF]
SPECIAL_HALVES = [0x7C00, 0x7C01, 0x7E00]
INTEGERS = [0, 1, -1, 5, -12, 2049, (1 << 31), (1 << 63) - 1, -(1 << 63)]
SIGNATURE = "(a: half, b: half, k: i64, n: i256, m: i256)"


def generate_exact_expression(random, depth, extreme=True):
    def generate_subexpression():
        return generate_exact_expression(random, depth - 1, extreme)

    if depth <= 0:
        leaf = random.choice(["a", "a", "b", "b", "k", "1", "0.5", "3", "0"])
        is_scaled = extreme and random.random() < 0.4
        return ("scale({}, {})", leaf, random.choice("nm")) if is_scaled else leaf
    mode = random.choice(list(Rounding))
    match random.randrange(16):
        case 0:
            return (
                "scale({}, {})",
                generate_subexpression(),
                random.choice("nm" if extreme else "13"),
            )
        case 1:
            return (f"integral[{mode}]({{}})", generate_subexpression())
        case 2:
            return ("exponent({})", generate_exact_expression(random, depth - 1, extreme=False))
        case 3:
            return (
                "rem({}, {})",
                generate_subexpression(),
                random.choice(["3", "0.625", "7", "0"]),
            )
        case 4:
            name = random.choice(["bitand", "bitor", "bitxor"])
            parts = [(f"integral[{mode}]({{}})", generate_subexpression()) for _ in range(2)]
            return (f"{name}({{}}, {{}})", *parts)
        case 5:
            condition = random.choice(["{} < {}", "{} == {}"])
            return (
                f"if {condition} then {{}} else {{}}",
                *(generate_subexpression() for _ in range(4)),
            )
        case 6:
            return generate_rounding(random, depth - 1, extreme)
        case 7:
            return (random.choice(["abs({})", "neg({})"]), generate_subexpression())
        case 8:
            return ("copysign({}, {})", generate_subexpression(), generate_subexpression())
        case 9 | 10:
            cancelled = generate_subexpression()
            return ("{} - {}", ("{} + {}", cancelled, generate_subexpression()), cancelled)
    return (
        random.choice(["{} + {}", "{} - {}", "{} * {}"]),
        generate_subexpression(),
        generate_subexpression(),
    )


def generate_rounding(random, depth, extreme=True):
    argument = generate_exact_expression(random, depth, extreme)
    if random.random() < 0.25:
        argument = ("{} / {}", argument, generate_exact_expression(random, depth - 1, extreme))
    mode = random.choice(["", "[downward]", f"[{random.choice(list(Rounding))}]"])
    return (f"round{mode}({{}})", argument)


def format_expression(expression, abbreviate):
    """`abbreviate(template, arguments)` gives the text of each operation."""
    if isinstance(expression, str):
        return expression
    template, *parts = expression
    arguments = [format_expression(part, abbreviate) for part in parts]
    return abbreviate(template.replace("neg", "-"), arguments)


def format_intrinsics(name, result_type, expression):
    lets, fragments = {}, {}

    def format_inline(template, arguments):
        return f"({template.format(*arguments)})"

    def format_let(template, arguments):
        return lets.setdefault(template.format(*arguments), f"x{len(lets)}")

    def format_call(template, arguments):
        parameters = "pqrs"[: len(arguments)]
        definition = f"({', '.join(parameters)}) = {template.format(*parameters)}"
        callee = fragments.setdefault(definition, f"{name}_part{len(fragments)}")
        return f"{callee}({', '.join(arguments)})"

    styles = {"inline": format_inline, "let": format_let, "fragment": format_call}
    bodies = {style: f"value {format_expression(expression, f)}" for style, f in styles.items()}
    bodies["let"] = "".join(f"let {x} = {text}\n" for text, x in lets.items()) + bodies["let"]
    lines = [f"fragment {callee}{definition}" for definition, callee in fragments.items()]
    for style, body in bodies.items():
        lines.append(f"intrinsic {name}.{style}{SIGNATURE} -> {result_type} {{ {body} }}")
    return "\n".join(lines)


def generate_operands(random):
    """The operands' bits, and their values in the model."""
    halves = [
        random.choice(HALVES * 2 + SPECIAL_HALVES + [random.getrandbits(15)] * 6)
        | random.getrandbits(1) << 15
        for _ in range(2)
    ]
    if random.random() < 0.2:
        halves[1] = halves[0]
    k, stride = random.choice(INTEGERS), random.choice(STRIDES)
    exponents = [(random.randint(-2, 2), random.randint(-3, 3)) for _ in range(2)]
    bits = [*halves, k % (1 << 64), *((i * stride + j) % (1 << 256) for i, j in exponents)]
    integers = [k, *(i * MODEL_STRIDE + j for i, j in exponents)]
    values = [*map(decode_half, halves), *map(from_signed, integers)]
    return bits, dict(zip("abknm", values, strict=True))


def evaluate_model(result_type, expression, values, mode):
    evaluation = Evaluation(values, mode)
    try:
        result = evaluation.evaluate(expression)
        bits = encode_half(result) if result_type == "half" else require_integer(result) % 65536
    except NotAnInteger:
        return "error"
    return bits, evaluation.flags


def call_or_report_error(function, operands, error_type):
    try:
        return function(*operands)
    except error_type as error:
        assert "not an integer" in str(error)
        return "error"


@pytest.mark.parametrize("seed", range(3))
def test_oracle_and_reference_match_the_model(tmp_path, seed):
    random = Random(seed)
    expressions = {f"f{i}": ("half", generate_rounding(random, 2 + i % 2)) for i in range(12)}
    # The product keeps a `scale` of an integer from being a shift.
    products = (("{} * {}", generate_exact_expression(random, 2), "1") for _ in range(4))
    expressions |= {f"g{i}": ("i16", product) for i, product in enumerate(products)}
    declarations = [
        format_intrinsics(name, *typed_expression) for name, typed_expression in expressions.items()
    ]
    spec = tmp_path / "random.ulp"
    spec.write_text("\n".join(["format half { exponent 5  precision 11 }", *declarations]))
    catalogue = load_catalogue([spec])
    package, error_counts = build_reference_package(catalogue), Counter()
    for name, (result_type, expression) in expressions.items():
        operations = [op for op in catalogue.subjects if op.name.startswith(f"{name}.")]
        assert len(operations) == 3
        for mode in list(Rounding) * 6:
            bits, values = generate_operands(random)
            expected = evaluate_model(result_type, expression, values, mode)
            error_counts[expected == "error"] += 1
            for operation in operations:
                oracle = make_oracle_function(operation, Environment(mode))
                reference = package.lookup(operation.name, mode)
                actual = (
                    call_or_report_error(oracle, bits, SpecError),
                    call_or_report_error(reference, bits, package.DomainError),
                )
                assert actual == (expected, expected), (operation, expression, mode, bits)
    assert 0 < error_counts[True] < error_counts[False] / 2
