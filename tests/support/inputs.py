"""Seeded operands concentrated at boundaries, independent of ulpspec's case generator."""

from random import Random

from ulpspec.model.types import Format


def draw_bit_pattern(random, width):
    """Return `width` random bits, or long runs of ones and zeros that cause ties and carries."""
    if random.random() < 0.3:
        return random.getrandbits(width)
    bits = random.choice([0, -1])
    for _ in range(random.randrange(4)):
        bits ^= -1 << random.randrange(width)
    return (bits + random.choice([0, 0, 0, 1, -1])) % (1 << width)


def draw_float_bits(random, format, target_exponents=()):
    """Return a float whose exponent is near a limit of `format` or one of `target_exponents`."""
    max_exponent, p = (1 << format.exponent_bits) - 1, format.precision
    base_exponent = random.choice(
        [
            0,
            max_exponent,
            random.randint(0, max_exponent),
            format.bias,
            format.bias + p,
            *target_exponents,
            *target_exponents,
        ]
    )
    offset = random.choice(
        [0, 0, 1, -1, 2, -2, random.randint(-p - 3, p + 3), random.randint(-9, 9)]
    )
    exponent = min(max(base_exponent + offset, 0), max_exponent)
    fraction = 0 if random.random() < 0.1 else draw_bit_pattern(random, p - 1)
    return random.getrandbits(1) * format.sign_bit | format.from_rank(exponent << p - 1 | fraction)


def draw_integer_bits(random, width):
    return (
        random.choice([1, -1]) * draw_bit_pattern(random, random.randint(1, width)) % (1 << width)
    )


def generate_boundary_operands(operation, count, seed=""):
    """Yield `count` operand tuples for `operation`.

    Operands after the first, and those of conversions, target cancellation, overflow and underflow.
    """
    random, first_type = Random(f"{operation}{seed}"), operation.inputs[0]
    result_type = operation.outputs[0]
    boundary_exponents = (
        [result_type.emin, result_type.emax]
        if isinstance(result_type, Format)
        else [result_type.width - 1]
    )
    for _ in range(count):
        operands, exponents = [], []
        for type in operation.inputs:
            if not isinstance(type, Format):
                operands.append(draw_integer_bits(random, type.width))
                continue
            targets = boundary_exponents if result_type != first_type else []
            if exponents:
                targets = [
                    sum(exponents),
                    *(s * (e - exponents[0]) for e in boundary_exponents for s in (1, -1)),
                ]
            operands.append(
                draw_float_bits(random, type, [target + type.bias for target in targets])
            )
            exponents.append((type.to_rank(operands[-1]) >> type.precision - 1) - type.bias)
        yield tuple(operands)


def is_fma_invalid_flag_optional(format, *operands):
    """Return whether `operands` are 0 * inf + qNaN, where IEEE 754 makes invalid optional."""
    if len(operands) != 3:
        return False
    a, b, c = (bits % format.sign_bit for bits in operands)
    return {a, b} == {0, format.inf_bits} and c >= format.nan_bits
