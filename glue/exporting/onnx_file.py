"""A champion as an ONNX model with explicit state, traced from the source of its policy."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from nearglue.contract import TaskSpec
from nearglue.engine.policy_code import Parts
from nearglue.errors import NearglueError
from nearglue.exporting.flattening import Flattener
from nearglue.exporting.python_file import plain_parts
from nearglue.exporting.tracing import Graph
from nearglue.population import Population

MAX_WEIGHTS = 200_000
_OPSET, _IR_VERSION = 17, 8


def onnx_bytes(network: Population, spec: TaskSpec) -> bytes:
    if network.weights.size > MAX_WEIGHTS:
        raise NearglueError(
            f"the network has {network.weights.size:,} weights, and an ONNX export holds {MAX_WEIGHTS:,}"
        )
    try:
        model, with_other_draws = (_traced(network, spec, stream) for stream in (1, 2))
    except TypeError:
        model, with_other_draws = b"", b"?"
    if model != with_other_draws:
        raise NearglueError(
            f"ONNX is for networks with fixed weights and no table or chance, which {network.kind!r} is not; "
            "export it as a .py file"
        )
    return model


def _traced(network: Population, spec: TaskSpec, stream: int) -> bytes:
    decide, data = plain_parts(network, spec)
    flattener, graph, scope = Flattener(reserved=set()), Graph(), dict[str, Any]()
    name = flattener.name(decide, "")
    exec(flattener.source(), scope)  # a private copy of the policy, whose functions may be replaced
    scope |= graph.stand_ins()

    seen, features = spec.observations, []
    for value, low, choices in zip(graph.items("observation", seen.size), seen.low, seen.choices, strict=True):
        features += [scope["where"](value == low + option, 1.0, 0.0) for option in range(choices)] or [value]
    sizes = {"observation": seen.size, "state": max(data["memory"], 1)}
    if spec.actions.choices.any():  # an input with a default may be left out
        sizes["mask"] = data["outputs"]
        graph.constants.append(numpy_helper.from_array(np.ones(data["outputs"]), "mask"))
    mask = graph.items("mask", sizes.get("mask", 0))
    memory, outputs, action = graph.items("state", sizes["state"]), [0.0] * data["outputs"], [0.0] * data["actions"]
    fixed, inputs = (data["weights"], data["input_ranges"], ()), [0.0] * len(features)
    scope[name](Parts(*fixed, features, mask, inputs, memory, outputs, outputs, [stream], action), 0.0, 1.0)

    results: dict[str, list[Any]] = {"action": action, "next_state": memory}
    for result, values in results.items():
        tensors = [graph.tensor(np.float64(value) if isinstance(value, int) else value) for value in values]
        graph.nodes.append(helper.make_node("Concat", tensors, [result], axis=0))
    ends = (
        [helper.make_tensor_value_info(end, TensorProto.DOUBLE, [size]) for end, size in own.items()]
        for own in (sizes, {result: len(values) for result, values in results.items()})
    )
    whole = helper.make_graph(graph.nodes, "policy", next(ends), next(ends), graph.constants)
    model = helper.make_model(whole, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
    return bytes(model.SerializeToString())
