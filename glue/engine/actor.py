"""Runs a population's networks one step at a time, for the step exchange."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from nearglue.arrays import Array, Ints, kernel_array
from nearglue.engine.compiler import Kernel, compile_kernel, real_type
from nearglue.engine.pointers import rows_at
from nearglue.engine.policy_code import decision_code, stream_start
from nearglue.packing import Packer
from nearglue.population import PolicyKind, Population
from nearglue.seeds import Seeds


class Actor:
    """Holds the memory of many episodes at once. `load` a population, `begin` lanes, then `act`."""

    def __init__(self, observation_packer: Packer, action_packer: Packer) -> None:
        self._observations, self._actions = observation_packer, action_packer

    def load(self, population: Population, lanes: int, exact: bool) -> None:
        inputs, outputs = self._observations.width, self._actions.width
        memory_size = population.checked_memory_size(inputs, outputs)
        self._kernel, self._real = _kernel(population.policy_kind, inputs, self._actions, exact), real_type(exact)
        self._networks, self._streams = np.zeros(lanes, np.int64), np.zeros(lanes, np.uint32)
        self._memory = np.zeros((lanes, memory_size), self._real)
        self._all_allowed = np.ones((1, outputs), self._real)
        self._fixed = (
            kernel_array(population.weights, self._real),
            kernel_array(population.input_ranges, self._real),
            self._networks,
            self._streams,
            self._memory,
            np.zeros(inputs + outputs, self._real),
        )

    def begin(self, lanes: Ints, networks: Ints, seeds: Seeds) -> None:
        self._networks[lanes], self._memory[lanes] = networks, 0
        self._streams[lanes] = stream_start(seeds.astype(np.uint64))  # type: ignore[arg-type]

    def act(self, lanes: Ints, observations: Array, masks: Array | None) -> Array:
        """Packed observations in, packed actions out. The caller has checked the shapes."""
        features = kernel_array(self._observations.features(observations), self._real)
        allowed = self._all_allowed if masks is None else kernel_array(masks, self._real)
        actions = np.empty((len(lanes), self._actions.size), self._real)
        self._kernel(*self._fixed, lanes, features, allowed, actions)
        return actions


@lru_cache(maxsize=32)
def _kernel(kind: PolicyKind, input_count: int, action_packer: Packer, exact: bool) -> Kernel:
    return compile_kernel(_act_code(kind, input_count, action_packer), exact)


def _act_code(kind: PolicyKind, input_count: int, action_packer: Packer) -> Callable[..., None]:
    decide = decision_code(kind, input_count, action_packer, masked=True)

    def act(
        weights: Array,
        ranges: Array,
        networks: Array,
        streams: Array,
        memory: Array,
        scratch: Array,
        lanes: Array,
        features: Array,
        masks: Array,
        actions: Array,
    ) -> None:
        for row in range(len(lanes)):
            lane = lanes[row]
            decide(
                rows_at(weights, networks[lane] * weights.shape[1], 1),
                rows_at(ranges, 0, 1),
                rows_at(features, row * input_count, 1),
                rows_at(masks, min(row, len(masks) - 1) * masks.shape[1], 1),
                rows_at(scratch, 0, 1),
                rows_at(memory, lane * memory.shape[1], 1),
                rows_at(scratch, input_count, 1),
                rows_at(streams, lane, 1),
                rows_at(actions, row * actions.shape[1], 1),
            )

    return act
