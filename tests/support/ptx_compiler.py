"""Prints the machine code of a rollout for an H100. That needs NVIDIA's compiler, but no GPU.

python ptx_compiler.py TASK POLICY_KIND LEARNS ROOM UNROLLED
"""

import sys
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from numba import cuda, typeof

from nearglue import registry
from nearglue.engine.cuda import compiler
from nearglue.engine.cuda.buffer import Sizes
from nearglue.engine.cuda.thread_code import Form, thread_code

CAPABILITY = 9, 0


def ptx_of(entry):
    return lambda *arguments: cuda.compile_ptx(entry, tuple(map(typeof, arguments)), fastmath=True, cc=CAPABILITY)[0]


task, kind, learns, room, unrolled = sys.argv[1:]
form = Form(registry.load_registered("policy", kind), learns == "True", int(room), int(unrolled))
device = SimpleNamespace(compute_capability=CAPABILITY)
with patch("numba.cuda.dispatcher.get_current_device", lambda: device), patch.object(compiler, "_launcher", ptx_of):
    kernel = compiler.compile_for_gpu(thread_code(registry.load("task", task)(), form))
    print(kernel(np.zeros(1, np.uint8), np.zeros((1, 1), np.float32), (1,) * len(Sizes._fields)))
