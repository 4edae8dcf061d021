import json
import math
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

from nearglue import CompiledTask, NearglueError
from nearglue.engine.compiled_lanes import CompiledLanes
from nearglue.engine.compiler import compile_kernel


def tabulate(x, table):
    for i in range(len(x)):
        table[0, i], table[1, i], table[2, i] = math.sin(x[i]), math.cos(x[i]), np.tanh(x[i])


def tabulated(x, exact):
    table = np.zeros((3, len(x)), x.dtype)
    compile_kernel(tabulate, exact)(x, table)
    return table, np.array([[function(value) for value in x.tolist()] for function in (math.sin, math.cos, math.tanh)])


def test_exact_code_calls_libm():
    np.testing.assert_allclose(*tabulated(np.linspace(-100, 100, 1001), exact=True), rtol=0, atol=3e-16)


@pytest.mark.parametrize(
    ("reach", "waves", "tanh"), [(1e-20, 1e-7, 1e-7), (2, 3e-7, 5e-7), (10, 3e-7, 1e-4), (1000, 3e-7, 1e-4)]
)
def test_float32_approximations_stay_near_libm(reach, waves, tanh):
    ours, libm = tabulated(np.linspace(-reach, reach, 20_001, dtype=np.float32), exact=False)
    assert (np.abs(ours - libm).max(axis=1) <= [waves, waves, tanh]).all()
    assert np.abs(ours).max() <= 1 + 2e-7


def test_tanh_saturates_and_keeps_nan():
    table = np.zeros((3, 4), np.float32)
    compile_kernel(tabulate, False)(np.array([-np.inf, 3e38, 0, np.nan], np.float32), table)
    np.testing.assert_allclose(table[2], [-1, 1, 0, np.nan], atol=1e-6)


PROGRAM = """
import json, sys
import numpy as np
from numba.core import event
import helpers
from nearglue.engine.compiler import compile_kernel

SCALE, TABLE = 2.0, np.array([1.0, 10.0])

def kernel_for(offset):
    def kernel(x):
        return SCALE * helpers.inner(x) + TABLE[1] + offset + helpers.SHIFT
    return kernel

def results():
    with event.install_recorder("numba:compile") as recorder:
        value = compile_kernel(kernel_for(100.0), True)(1.0)
    return [value, bool(recorder.buffer)]

print(json.dumps(results()))
"""
HELPERS = """
SHIFT = 1000.0

def innermost(x, gain=1.0):
    return gain * (x + 3.0)

def inner(x):
    return innermost(x)
"""


def test_the_disk_cache_hits_until_anything_that_the_kernel_uses_is_edited(tmp_path):
    def in_a_new_process(old="", new=""):
        for name, text in {"program.py": PROGRAM, "helpers.py": HELPERS}.items():
            Path(name).write_text(text.replace(old, new))
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return json.loads(subprocess.check_output([sys.executable, "-B", "program.py"], env=variables))

    assert in_a_new_process() == [1118, True]
    assert in_a_new_process("SHIFT = ", "# Lines move.\nSHIFT = ") == [1118, False]
    for old, new, value in [
        ("x + 3.0", "x - 3.0", 1106),
        ("3.0", "4.0", 1120),
        ("gain=1.0", "gain=2.0", 1126),
        ("= 2.0,", "= 3.0,", 1122),
        ("10.0", "20.0", 1128),
        ("(100.0)", "(200.0)", 1218),
        ("1000.0", "2000.0", 2118),
    ]:
        assert in_a_new_process(old, new) == [value, True]
    assert in_a_new_process() == [1118, False]


class Settings:
    gain = 2.0


SETTINGS = Settings()


def with_an_object(x):
    return SETTINGS.gain * x


def with_a_generator(x):
    return sum(tuple(x * i for i in range(3)))


def with_a_typo_in_a_branch(x):
    return x if x < 5 else sine(x)  # noqa: F821


def with_global_randomness(x):
    return x + random.random()


def with_numpys_randomness(x):
    return x + np.random.normal()


def with_recursion(x):
    return x if x < 1 else with_recursion(x - 1)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (with_an_object, r"test_compiler\.py\", line \d+\).*SETTINGS"),
        (with_a_generator, "cannot be compiled"),
        (with_a_typo_in_a_branch, r"test_compiler\.py\", line \d+\).*sine"),
        (with_global_randomness, r"nearglue\.uniform"),
        (with_numpys_randomness, r"nearglue\.uniform"),
        (with_recursion, "with_recursion calls itself"),
    ],
)
def test_a_task_that_cannot_be_compiled_gets_one_line(function, words):
    task = CompiledTask(
        observation_space=spaces.Box(-1, 1, (1,)),
        action_space=spaces.Discrete(2),
        start=lambda episode: (function(0.5),),
        step=lambda state, action, episode: (state, 0.0, True),
    )
    with pytest.raises(NearglueError, match=words) as raised:
        CompiledLanes(task).reset(np.arange(1), np.arange(1), 5, True, None)
    assert "\n" not in str(raised.value)
