"""Workers return results in order, and terminate when the parent is interrupted."""

import sys
from itertools import count, islice

import pytest

from support import run_command
from ulpgen.build_system.parallel import map_in_parallel

INTERRUPT_SCRIPT = """
import time
from ulpgen.build_system.parallel import map_in_parallel

for turn in range(8):
    try:
        with map_in_parallel({work}, range(100), 2) as results:
            time.sleep(0.02 + turn / 200)
            raise KeyboardInterrupt
    except KeyboardInterrupt:
        print(turn, end="")
"""


@pytest.mark.parametrize("workers", [1, 3])
def test_input_read_ahead_is_bounded(workers):
    numbers = count()
    with map_in_parallel(lambda n: n * n, numbers, workers) as results:
        assert list(islice(results, 50)) == [n * n for n in range(50)]
    assert next(numbers) < 70


@pytest.mark.parametrize(
    "work", ["lambda n: time.sleep(1000)", "lambda n: bytes(8 << 20)"], ids=["busy", "sending"]
)
def test_interrupt_terminates_busy_and_sending_workers(work):
    result = run_command(sys.executable, "-c", INTERRUPT_SCRIPT.format(work=work), timeout=60)
    assert (result.stdout, result.stderr) == ("01234567", "")
