"""Elementary functions, as exact numbers or as bounds that are refined until they decide the
rounding.

mpmath's results are close but neither correctly rounded nor true bounds, so each is computed with
guard bits and then widened. Refinement never terminates at a representable number, so exact results
are detected first. It is very slow near one, so the results for tiny and huge arguments are bounded
analytically.
"""

from collections.abc import Callable
from functools import lru_cache, partial

from mpmath import libmp
from mpmath.libmp import mpf_div, mpf_log, mpf_mul, mpf_neg, mpf_pi, mpf_shift

from ulpspec.oracle.arithmetic import (
    EvaluationStatus,
    compare_numbers,
    find_exact_sqrt,
    is_integer,
    is_odd,
)
from ulpspec.oracle.exact import join_terms
from ulpspec.oracle.expansions import Expansion, Monomial, Sum
from ulpspec.oracle.intervals import (
    GUARD_BITS,
    OUT_OF_RANGE_SIZE,
    Approximation,
    Bounds,
    enclose_above,
    enclose_below,
    enclose_exponential,
    widen_to_bounds,
)
from ulpspec.oracle.numbers import (
    INF,
    IRRATIONAL,
    ONE,
    SNAN,
    ZERO,
    Number,
    floor,
    get_exponent_bound,
    get_tag,
    is_nan,
    make_dyadic,
    make_ratio,
    make_special,
    with_sign,
)
from ulpspec.oracle.reals import LimitError, make_irrational
from ulpspec.support import limits

EXACT_POWER_BITS = 2048
"""A power with more significant bits than this is neither representable nor a tie."""
HALF, TWO, TEN = make_dyadic(1, -1), make_dyadic(2), make_dyadic(10)

OneSidedEnclosure = Callable[[Number, int], Bounds]


def evaluate_function(name: str, status: EvaluationStatus, *arguments: Number) -> Number:
    """Return the elementary function `name` of `arguments`, raising its flags in `status`."""
    result, flags = _evaluate_cached(name, arguments)
    status.flags |= flags
    return result


@lru_cache(maxsize=4096)
def _evaluate_cached(name: str, arguments: tuple[Number, ...]) -> tuple[Number, int]:
    """Return the result and its flags. Cached, so that all rounding modes share the bounds."""
    status = EvaluationStatus()
    if name != "pow" and any(map(is_nan, arguments)):
        return status.propagate_nan(*arguments), status.flags
    arguments = tuple([x if x[1] else join_terms(x, f"an argument of {name}") for x in arguments])
    result = _FUNCTIONS[name](status, *arguments)
    if name in _EXPANDABLE and get_tag(result) == IRRATIONAL:
        result[3].expansion = _expand_exponential(name, *arguments)
    return result, status.flags


_EXPANDABLE = ("exp", "sinh", "cosh", "tanh")


def _expand_exponential(name: str, x: Number) -> Expansion | None:
    """Return the magnitude of the `_EXPANDABLE` function `name` at `x`, in powers of e."""
    if max(get_exponent_bound(x), -x[2]) > limits.SYMBOLIC_POWER_BITS:
        return None
    if name == "exp":
        return Expansion((Monomial(ONE, x),))
    power = with_sign(x, 0)
    sinh: Sum = Monomial(HALF, power), Monomial(mpf_neg(HALF), mpf_neg(power))
    cosh: Sum = Monomial(HALF, power), Monomial(HALF, mpf_neg(power))
    return Expansion(sinh, cosh) if name == "tanh" else Expansion(sinh if name == "sinh" else cosh)


def _enclose_approximation(approximate: Approximation, precision: int) -> Bounds:
    return widen_to_bounds(with_sign(approximate(precision + GUARD_BITS), 0), precision)


def _from_approximation(sign: int, approximate: Approximation) -> Number:
    return make_irrational(sign, lambda precision: _enclose_approximation(approximate, precision))


def _approximate_log(x: Number, precision: int) -> Number:
    """Return the natural logarithm of `x`, computed with at least as many bits as `x` has.

    With fewer, mpmath treats a number just above 1/4 as one just above 1.
    """
    logarithm: Number = mpf_log(x, max(precision, x[3]))
    return logarithm


def _make_pi_multiple(quarters: int, sign: int) -> Number:
    return _from_approximation(
        sign, lambda precision: mpf_mul(mpf_pi(precision), make_dyadic(quarters, -2))
    )


def _make_exponential(sign: int, power: Approximation) -> Number:
    """Return e to a nonzero `power`, with `sign`."""
    estimate = power(GUARD_BITS)
    return make_irrational(sign, lambda precision: enclose_exponential(power, estimate, precision))


def _exp(status: EvaluationStatus, x: Number) -> Number:
    if x[1]:
        return _make_exponential(0, lambda _: x)
    return ONE if get_tag(x) == ZERO else make_special(ZERO if x[0] else INF)


def _pow(status: EvaluationStatus, x: Number, y: Number) -> Number:
    if (get_tag(y) == ZERO or x == ONE) and SNAN not in (get_tag(x), get_tag(y)):
        return ONE
    if is_nan(x) or is_nan(y):
        return status.propagate_nan(x, y)
    sign, base = x[0] & is_odd(y), with_sign(x, 0)
    if get_tag(y) == INF:
        base_order = compare_numbers(base, ONE)
        return ONE if base_order == 0 else make_special(INF if (base_order == 1) != y[0] else ZERO)
    if get_tag(x) == ZERO:
        return status.signal_divide_by_zero(sign) if y[0] else make_special(ZERO, sign)
    if get_tag(x) == INF:
        return make_special(ZERO if y[0] else INF, sign)
    if x[0] and not is_integer(y):
        return status.signal_invalid()
    if exact_result := _find_exact_power(base, y):
        return with_sign(exact_result, sign)
    return _make_exponential(
        sign, lambda precision: mpf_mul(y, _approximate_log(base, precision), precision)
    )


def _find_exact_power(base: Number, y: Number) -> Number | None:
    if base == ONE:
        return ONE
    while y[2] < 0:
        if not (root := find_exact_sqrt(base)):
            return None
        base, y = root, (y[0], y[1], y[2] + 1, y[3])
    if get_exponent_bound(y) + base[2].bit_length() > limits.SCALE_BITS:
        return None
    n = abs(floor(y))
    if (base[3] - 1) * n > EXACT_POWER_BITS:
        return None
    power = make_dyadic(int(base[1]) ** n, base[2] * n)
    return make_ratio(0, ONE, power) if y[0] else power


def _make_log_function(base: Number | None) -> Callable[[EvaluationStatus, Number], Number]:
    def log(status: EvaluationStatus, x: Number) -> Number:
        if get_tag(x) == ZERO:
            return status.signal_divide_by_zero(1)
        if x[0]:
            return status.signal_invalid()
        if not x[1]:
            return x
        if x == ONE:
            return make_special(ZERO)
        sign = int(get_exponent_bound(x) < 1)
        if base is None:
            return _from_approximation(sign, lambda precision: _approximate_log(x, precision))
        # In base 2 or 10, an exact result can only be the exponent of 2 in the argument.
        if x[1] == 1 == base[1] or (0 < x[2] < x[3] and x[1] == base[1] ** x[2]):
            return make_dyadic(x[2])
        return _from_approximation(
            sign, lambda n: mpf_div(_approximate_log(x, n), _approximate_log(base, n), n)
        )

    return log


def _evaluate_smooth_function(
    function: Callable[[Number, int], Number],
    x: Number,
    is_odd_function: bool,
    enclose_tiny: OneSidedEnclosure,
) -> Number:
    """Return `function` of `x` as an irrational number, or exactly if `x` is zero.

    For a tiny `x`, `enclose_tiny` bounds the magnitude on one side of `abs(x)`, or of 1 if the
    function is even.
    """
    if get_tag(x) == ZERO:
        return x if is_odd_function else ONE

    def compute_enclosure(precision: int) -> Bounds:
        if get_exponent_bound(x) < -precision // 2:
            return enclose_tiny(with_sign(x, 0) if is_odd_function else ONE, precision)
        return _enclose_approximation(lambda bits: function(x, bits), precision)

    if get_exponent_bound(x) <= 0:
        return make_irrational(x[0] & is_odd_function, compute_enclosure)
    return make_irrational(function(x, GUARD_BITS)[0], compute_enclosure)


def _make_periodic_function(
    name: str, is_odd_function: bool, enclose_tiny: OneSidedEnclosure
) -> Callable[[EvaluationStatus, Number], Number]:
    function = getattr(libmp, f"mpf_{name}")

    def evaluate_periodic(status: EvaluationStatus, x: Number) -> Number:
        if get_tag(x) == INF:
            return status.signal_invalid()
        if get_exponent_bound(x) > limits.REDUCTION_BITS:
            raise LimitError(f"the argument of {name} is at least 2**{limits.REDUCTION_BITS}")
        return _evaluate_smooth_function(function, x, is_odd_function, enclose_tiny)

    return evaluate_periodic


def _enclose_half_exponential(x: Number, precision: int) -> Bounds:
    """Return bounds on `e**x / 2`.

    For a huge `x` their margin exceeds `e**-x`, so they also hold for cosh.
    """
    low, high = enclose_exponential(lambda _: x, x, precision)
    return mpf_shift(low, -1), mpf_shift(high, -1)


def _make_hyperbolic_function(
    name: str, is_odd_function: bool
) -> Callable[[EvaluationStatus, Number], Number]:
    def evaluate_hyperbolic(status: EvaluationStatus, x: Number) -> Number:
        if get_tag(x) == INF:
            return make_special(INF, x[0] & is_odd_function)
        if get_exponent_bound(x) > OUT_OF_RANGE_SIZE:
            return make_irrational(
                x[0] & is_odd_function, partial(_enclose_half_exponential, with_sign(x, 0))
            )
        return _evaluate_smooth_function(
            getattr(libmp, f"mpf_{name}"), x, is_odd_function, enclose_above
        )

    return evaluate_hyperbolic


def _tanh(status: EvaluationStatus, x: Number) -> Number:
    if get_tag(x) == INF:
        return with_sign(ONE, x[0])
    if get_exponent_bound(x) <= 0:
        return _evaluate_smooth_function(libmp.mpf_tanh, x, True, enclose_below)

    def compute_enclosure(precision: int) -> Bounds:
        if get_exponent_bound(x) > precision.bit_length():
            return enclose_below(ONE, precision)
        low, high = _enclose_approximation(lambda bits: libmp.mpf_tanh(x, bits), precision)
        return low, ONE if get_exponent_bound(high) > 0 else high

    return make_irrational(x[0], compute_enclosure)


def _asin(status: EvaluationStatus, x: Number) -> Number:
    if compare_numbers(with_sign(x, 0), ONE) == 1:
        return status.signal_invalid()
    return _evaluate_smooth_function(libmp.mpf_asin, x, True, enclose_above)


def _acos(status: EvaluationStatus, x: Number) -> Number:
    if compare_numbers(with_sign(x, 0), ONE) == 1:
        return status.signal_invalid()
    if x == ONE:
        return make_special(ZERO)
    return (
        _from_approximation(0, lambda n: libmp.mpf_acos(x, n)) if x[1] else _make_pi_multiple(2, 0)
    )


def _atan2(status: EvaluationStatus, y: Number, x: Number) -> Number:
    sign, y_magnitude = y[0], with_sign(y, 0)
    if get_tag(y) == get_tag(x) == INF:
        return _make_pi_multiple(3 if x[0] else 1, sign)
    if get_tag(y) == ZERO or get_tag(x) == INF:
        return _make_pi_multiple(4, sign) if x[0] else make_special(ZERO, sign)
    if get_tag(y) == INF or get_tag(x) == ZERO:
        return _make_pi_multiple(2, sign)

    def compute_enclosure(precision: int) -> Bounds:
        if not x[0] and get_exponent_bound(y) - get_exponent_bound(x) < -precision:
            low, high = (mpf_div(y_magnitude, x, precision, direction) for direction in "fc")
            return widen_to_bounds(low, precision)[0], high
        return _enclose_approximation(lambda bits: libmp.mpf_atan2(y_magnitude, x, bits), precision)

    return make_irrational(sign, compute_enclosure)


_FUNCTIONS: dict[str, Callable[..., Number]] = {
    "exp": _exp,
    "exp2": lambda status, x: _pow(status, TWO, x),
    "exp10": lambda status, x: _pow(status, TEN, x),
    "pow": _pow,
    "log": _make_log_function(None),
    "log2": _make_log_function(TWO),
    "log10": _make_log_function(TEN),
    "sin": _make_periodic_function("sin", True, enclose_below),
    "cos": _make_periodic_function("cos", False, enclose_below),
    "tan": _make_periodic_function("tan", True, enclose_above),
    "asin": _asin,
    "acos": _acos,
    "atan": lambda status, x: _atan2(status, x, ONE),
    "atan2": _atan2,
    "sinh": _make_hyperbolic_function("sinh", True),
    "cosh": _make_hyperbolic_function("cosh", False),
    "tanh": _tanh,
}
