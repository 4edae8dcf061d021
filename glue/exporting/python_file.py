"""A champion as one Python file, made from the source of its policy."""

from typing import Any

import numpy as np
from gymnasium import spaces

from nearglue.contract import TaskSpec
from nearglue.engine.policy_code import decision_code
from nearglue.errors import NearglueError
from nearglue.exporting.flattening import Flattener
from nearglue.exporting.standalone import Continuation, Network
from nearglue.packing import Packer
from nearglue.population import Population
from nearglue.series_champion import SeriesChampion
from nearglue.spaces import Space

MAX_WEIGHTS = 5_000_000

_CONTROLLER = '''"""A controller that nearglue evolved. It needs only NumPy.

    policy = Policy()
    policy.reset()  # before each episode
    action = policy.act(observation)
"""

{code}


class Policy(Network):
    def __init__(self):
        super().__init__(decide, NETWORK)


ORIGIN = {origin}
NETWORK = {data}
'''
_FORECASTER = '''"""A forecaster that nearglue evolved. It needs only NumPy.

    forecast, lower, upper = Policy().predict(horizon)
"""

{code}


class Policy(Continuation):
    def __init__(self):
        super().__init__(*MODELS)


ORIGIN = {origin}
MODELS = {data}
'''


def python_source(champion: tuple[Population, TaskSpec] | SeriesChampion, origin: dict[str, Any]) -> str:
    """`origin` says where the champion came from."""
    flattener = Flattener(reserved={"Policy", "ORIGIN", "NETWORK", "MODELS"})
    if isinstance(champion, SeriesChampion):
        flattener.name(Continuation, "")
        template, data = _FORECASTER, flattener.literal((champion.models, champion.blanks))
    else:
        if champion[0].weights.size > MAX_WEIGHTS:
            raise NearglueError(
                f"the network has {champion[0].weights.size:,} weights; an export holds {MAX_WEIGHTS:,}"
            )
        decide, network = plain_parts(*champion)
        flattener.name(decide, "")
        flattener.name(Network, "")
        template, data = _CONTROLLER, flattener.literal(network)
    return template.format(origin=flattener.literal(origin), code=flattener.source(), data=data)


def plain_parts(network: Population, spec: TaskSpec) -> tuple[Any, dict[str, Any]]:
    """The arguments of `Network`."""
    inputs, actions = spec.observations.width, spec.actions
    data = {
        "observation": _layout(spec.observation_space),
        "action": _layout(spec.action_space),
        "outputs": actions.width,
        "actions": actions.size,
        "memory": network.checked_memory_size(inputs, actions.width),
        "input_ranges": network.input_ranges.ravel().tolist(),
        "weights": network.weights[0].tolist(),
    }
    return decision_code(network.policy_kind, inputs, actions, masked=True, learns=False), data


def _layout(space: Space) -> dict[str, Any]:
    if isinstance(space, spaces.Dict):
        return {"parts": {key: _layout(part) for key, part in space.items()}, "tuple": False}
    if isinstance(space, spaces.Tuple):
        return {"parts": dict(enumerate(map(_layout, space.spaces))), "tuple": True}
    packer = Packer(space)
    layout = {"shape": space.shape, "size": packer.size, "dtype": np.dtype(space.dtype).name}
    if isinstance(space, spaces.Box):
        return layout
    return layout | {
        "options": [range(int(low), int(high) + 1) for low, high in zip(packer.low, packer.high, strict=True)]
    }
