"""Parses and classifies the mismatches that the harness reports for a kernel."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ulpgen.backends.execute.cases import FLAGS_BY_LETTER
from ulpspec.known_bugs.bodies import contains_value
from ulpspec.known_bugs.symptoms import WrongValue
from ulpspec.model.bodies import Body, Constant, Step, Value, Variable
from ulpspec.model.modes import UNDERFLOW, Rounding, get_flag_names
from ulpspec.model.types import Format, Scalar
from ulpspec.oracle.columns import is_scalar_body
from ulpspec.oracle.results import ValueSet


class Mismatch(NamedTuple):
    """A case for which a kernel's values or flags differ from the expected ones."""

    rounding: Rounding
    operands: tuple[tuple[int, ...], ...]
    """The operands of each lane, or one tuple that all lanes share."""
    lane: int
    output: int | None
    """The index of the first wrong output; None if only the flags are wrong."""
    allowed: list[str]
    """The expected values for each output of that lane, in the table's notation."""
    observed: tuple[int, ...]
    required: int
    optional: int
    raised: int

    @property
    def case(self) -> tuple[int, ...]:
        """The operands of the wrong lane."""
        return self.operands[self.lane % len(self.operands)]

    @property
    def spurious_flags(self) -> int:
        return self.raised & ~self.required & ~self.optional

    @property
    def missing_flags(self) -> int:
        return self.required & ~self.raised


def parse_mismatch(line: str, body: Body, is_tininess_before: bool) -> Mismatch:
    """Parse `line`, which the harness printed for a failing case of `body`."""
    rounding, lane, results, raised, *cases = line.split("|")
    rows = [case.split() for case in cases]
    input_count = len(body.inputs)
    output_count = len(body.outputs)
    allowed = rows[int(lane) % len(rows)][input_count : input_count + output_count]
    observed = tuple(int(token, 16) for token in results.split())
    checks = zip(body.outputs, allowed, observed, strict=True)
    wrong_indices = (
        i for i, (t, text, bits) in enumerate(checks) if not parse_value_set(t, text).contains(bits)
    )
    letters = "".join(token for row in rows for token in row[input_count + output_count :])
    required = _parse_flags(letters) | UNDERFLOW * (is_tininess_before and "T" in letters)
    return Mismatch(
        Rounding(rounding),
        tuple(tuple(int(token, 16) for token in row[:input_count]) for row in rows),
        int(lane),
        next(wrong_indices, None),
        allowed,
        observed,
        required,
        _parse_flags(letters.swapcase()) & ~required,
        _parse_flags(raised),
    )


@lru_cache(maxsize=4096)
def parse_value_set(type: Scalar, text: str) -> ValueSet:
    """Return the set that a table writes as `text`. `*` also covers a stored value's padding."""
    if text == "*":
        return ValueSet(((0, 1 << type.width + 7),))
    ranges = []
    for item in text.split(","):
        low, *high = (int(bound, 16) for bound in item.lstrip("~").split("-"))
        ranges.append((low, max([low, *high])))
        if item.startswith("~"):
            ranges.append((low | 1 << type.width - 1,) * 2)
    return ValueSet(tuple(sorted(ranges)))


def _parse_flags(letters: str) -> int:
    return sum(flag for letter, flag in FLAGS_BY_LETTER.items() if letter in letters)


def find_wrong_values(
    mismatch: Mismatch, body: Body, any_nan: bool = False
) -> dict[int, WrongValue]:
    """Return the outputs of `mismatch` that are not allowed, by index.

    `any_nan` is the target's setting.
    """
    wrong_values = {}
    for index in range(mismatch.output, len(body.outputs)) if mismatch.output is not None else ():
        type, bits = body.outputs[index], mismatch.observed[index]
        expected = parse_value_set(type, mismatch.allowed[index])
        bounds = list(dict.fromkeys(expected.bounds))
        if not (expected.contains(bits) or contains_value(bounds, type, bits, any_nan)):
            wrong_values[index] = WrongValue(type, bits, bounds)
    return wrong_values


def classify_mismatch(mismatch: Mismatch, body: Body) -> str:
    """Return a short description of the kind of `mismatch`, such as "one ulp off"."""
    if mismatch.output is None:
        changes = {"raises": mismatch.spurious_flags, "does not raise": mismatch.missing_flags}
        return " and ".join(
            f"{verb} {', '.join(get_flag_names(f))}" for verb, f in changes.items() if f
        )
    type, bits, bounds = wrong_value = find_wrong_values(mismatch, body)[mismatch.output]
    if not isinstance(type, Format):
        return "wrong truth value" if type.width == 1 else "wrong integer"
    infinity, rank = type.max_rank + 1, type.to_rank(bits)
    if bits ^ type.sign_bit in bounds:
        return f"wrong sign of {'a NaN' if rank > infinity else 'a number' if rank else 'zero'}"
    if rank > infinity and type.to_rank(bounds[0]) > infinity:
        quieted = any(bound ^ bits == type.quiet_bit for bound in bounds)
        return "signalling and quiet NaN confused" if quieted else "wrong NaN"
    if rank > infinity or all(type.to_rank(bound) > infinity for bound in bounds):
        return "NaN and number confused"
    return "one ulp off" if wrong_value.ulps == 1 else "wrong number"


def slice_body(body: Body, output: int | None) -> Body:
    """Return `body` reduced to the steps that `output` depends on, if it can be sliced."""
    if output is None or len(body.results) == 1 or not is_scalar_body(body):
        return body
    needed, steps = {body.results[output]}, list[Step]()
    for step in reversed(body.steps):
        if needed.intersection(step.results):
            needed.update(step.operands)
            steps.insert(0, step)
    live_variables = [*body.arguments, *(result for step in steps for result in step.results)]
    renamed: dict[Value, Variable] = {
        old: Variable(i, old.type) for i, old in enumerate(live_variables)
    }

    def renumber_values(values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(value if isinstance(value, Constant) else renamed[value] for value in values)

    renumbered_steps = (
        step._replace(
            operands=renumber_values(step.operands),
            results=tuple(renamed[r] for r in step.results),
        )
        for step in steps
    )
    return replace(
        body.replace_steps(renumbered_steps, renumber_values(body.results[output : output + 1])),
        names=tuple(body.names[variable.index] for variable in live_variables),
    )
