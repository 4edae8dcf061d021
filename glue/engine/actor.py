"""Runs a population's networks one step at a time, for the step exchange."""

from functools import lru_cache

import numpy as np

from nearglue.arrays import Array, Floats, Ints, kernel_array
from nearglue.engine.compiler import Kernel, compile_kernel, real_type
from nearglue.engine.pointers import rows_at
from nearglue.engine.policy_code import Parts, decision_code, population_arrays, stream_start
from nearglue.packing import Packer
from nearglue.population import PolicyKind, Population
from nearglue.seeds import Seeds


class Actor:
    """Holds the memory of many episodes at once. `load` a population, `begin` lanes, then `act`."""

    def __init__(self, observation_packer: Packer, action_packer: Packer) -> None:
        self._observations, self._actions = observation_packer, action_packer

    def load(self, population: Population, lanes: int, exact: bool) -> None:
        """If the networks learn, each may be in only one lane at a time, and `weights` changes as it does."""
        inputs, outputs, learns = self._observations.width, self._actions.width, population.learning is not None
        memory_size = population.checked_memory_size(inputs, outputs)
        self._kernel, self._real = (
            _kernel(population.policy_kind, inputs, self._actions, exact, learns),
            real_type(exact),
        )
        self._networks, self._streams = np.zeros(lanes, np.int64), np.zeros(lanes, np.uint32)
        self._memory = np.zeros((lanes, memory_size), self._real)
        self._all_allowed, self._no_rewards = np.ones((1, outputs), self._real), np.zeros(lanes)
        self.weights, *constants = population_arrays(population, self._real)
        scratch = np.zeros(inputs + 2 * outputs, self._real)
        self._fixed = self.weights, *constants, self._networks, self._streams, self._memory, scratch

    def begin(self, lanes: Ints, networks: Ints, seeds: Seeds) -> None:
        self._networks[lanes], self._memory[lanes] = networks, 0
        self._streams[lanes] = stream_start(seeds.astype(np.uint64))  # type: ignore[arg-type]

    def act(
        self,
        lanes: Ints,
        observations: Array,
        masks: Array | None,
        rewards: Floats | None = None,
        terminal: bool = False,
    ) -> Array:
        """Packed observations in, packed actions out. The caller has checked the shapes."""
        features = kernel_array(self._observations.features(observations), self._real)
        allowed = self._all_allowed if masks is None else kernel_array(masks, self._real)
        actions = np.empty((len(lanes), self._actions.size), self._real)
        rewards = self._no_rewards if rewards is None else rewards
        self._kernel(*self._fixed, lanes, features, allowed, rewards, not terminal, actions)
        return actions


@lru_cache(maxsize=32)
def _kernel(kind: PolicyKind, input_count: int, action_packer: Packer, exact: bool, learns: bool) -> Kernel:
    decide, output_count = decision_code(kind, input_count, action_packer, True, learns), action_packer.width
    preferences_at = input_count + output_count * learns

    def act(
        weights: Array, ranges: Array, constants: Array, networks: Array, streams: Array, memory: Array, scratch: Array,
        lanes: Array, features: Array, masks: Array, rewards: Array, continues: bool, actions: Array,
    ) -> None:  # fmt: skip
        for row in range(len(lanes)):
            lane = lanes[row]
            parts = Parts(
                rows_at(weights, networks[lane] * weights.shape[1], 1),
                rows_at(ranges, 0, 1),
                rows_at(constants, 0, 1),
                rows_at(features, row * input_count, 1),
                rows_at(masks, min(row, len(masks) - 1) * output_count, 1),
                rows_at(scratch, 0, 1),
                rows_at(memory, lane * memory.shape[1], 1),
                rows_at(scratch, input_count, 1),
                rows_at(scratch, preferences_at, 1),
                rows_at(streams, lane, 1),
                rows_at(actions, row * actions.shape[1], 1),
            )
            decide(parts, float(rewards[row]), 1.0 if continues else 0.0)

    return compile_kernel(act, exact)
