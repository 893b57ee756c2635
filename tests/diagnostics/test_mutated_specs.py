"""A randomly mutated spec may produce a diagnostic, but never a traceback."""

import re

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from support import SPECS
from ulpgen.pipeline import GenerationOptions, plan_jobs
from ulpspec.api import load_catalogue
from ulpspec.support.diagnostics import InputError

TOKEN = re.compile(r'"[^"\n]*"|`[^`\n]*`|[\w.]+|->|\s+|.')
TEXTS = [re.sub("#.*", "", path.read_text()) for path in sorted(SPECS.rglob("*.ulp"))]
DECLARATIONS = [part for text in TEXTS for part in re.split(r"\n(?=[a-z])", text) if len(part) > 40]
DISTINCT_TOKENS = sorted({token for text in TEXTS for token in TOKEN.findall(text)})


@st.composite
def draw_mutated_spec(draw):
    random = draw(st.randoms(use_true_random=True))
    tokens = TOKEN.findall(random.choice(DECLARATIONS))
    for _ in range(random.randint(1, 2)):
        index = random.choice([i for i, token in enumerate(tokens) if token.strip()])
        tokens[index] = random.choice(
            ["", random.choice(DISTINCT_TOKENS), *random.choices(tokens, k=3)]
        )
    return "import catalogue\n" + "".join(tokens)


@settings(max_examples=30, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(draw_mutated_spec())
def test_mutated_spec_is_planned_or_rejected_with_location(tmp_path, text):
    path = tmp_path / "mutant.ulp"
    path.write_text(text)
    try:
        jobs = list(
            plan_jobs(
                load_catalogue([path]), GenerationOptions(("llvm", "c", "reference", "vectors"))
            )
        )
    except InputError as error:
        assert re.match(r".*\.ulp:\d+:\d+: error: ", str(error))
        assert not re.search(r"\\[bwsd]|\(\?", error.errors[0].message)
    else:
        assert jobs
