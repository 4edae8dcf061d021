"""What the value learners share: their settings, epsilon-greedy exploration, the TD error, and Sarsa's traces."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from gymnasium import spaces
from pydantic import Field
from pydantic.dataclasses import dataclass

from nearglue.arrays import Floats
from nearglue.contract import NO_EXTRAS, Learner, NonNegative, Probability, Rules, TaskSpec
from nearglue.errors import NearglueError
from nearglue.maths import Rows, draw, draw_where, largest, multiply_add, where
from nearglue.population import Feedback

ALPHA, GAMMA, LAMBDA, EPSILON, VALUE_LIMIT, CONSTANT_COUNT = range(6)
HEALTH = 0  # every kind that learns values keeps this weight: 0, or NaN once it has diverged

_FEWEST_EPISODES = 10  # one episode from a fixed start would leave nothing to learn from


@dataclass(kw_only=True, eq=False, config=NO_EXTRAS)
class ValueLearner(Learner):
    """A learner whose networks estimate the value of each action."""

    alpha: NonNegative = 1e-5
    gamma: Probability = 1.0
    epsilon: Probability = 0.01
    value_limit: Annotated[float, Field(gt=0, le=1e15)] = 1e9

    def episodes_per_network(self, rules: Rules) -> int:
        return self.episodes or max(rules.episodes, _FEWEST_EPISODES)

    def _constants(self, trace_decay: float = 0.0) -> Floats:
        return np.array([self.alpha, self.gamma, trace_decay, self.epsilon, self.value_limit])


def require_one_choice(spec: TaskSpec) -> None:
    if not isinstance(spec.action_space, spaces.Discrete):
        raise NearglueError(f"this agent learns action values, so it needs Discrete actions, not {spec.action_space}")


def epsilon_greedy(output_count: int) -> Callable[[Rows, Rows, Rows, Rows], None]:
    def explore(constants: Rows, outputs: Rows, preferences: Rows, stream: Rows) -> None:
        for output in range(output_count):
            preferences[output] = outputs[output]
        exploring = draw(stream) < constants[EPSILON]
        for output in range(output_count * largest(exploring)):
            preferences[output] = where(exploring, draw_where(exploring, stream), outputs[output])

    return explore


def value_of(option: float, outputs: Rows, output_count: int) -> float:
    value: float = outputs[0]
    for output in range(1, output_count):
        value = where(option == float(output), outputs[output], value)
    return value


def td_step(constants: Rows, weights: Rows, last_value: float, next_value: float, feedback: Feedback) -> float:
    """Alpha times the TD error. A value past the limit marks the network as diverged, and stops its learning."""
    error = feedback.reward + where(feedback.continues > 0.0, constants[GAMMA] * next_value, 0.0) - last_value
    limit = constants[VALUE_LIMIT]
    sound = (error <= limit) & (-error <= limit) & (next_value <= limit) & (-next_value <= limit)
    weights[HEALTH] = where(sound, weights[HEALTH], np.nan)
    return where(weights[HEALTH] == 0.0, constants[ALPHA] * error, 0.0)


def follow_traces(
    weights: Rows, first: int, traces: Rows, first_trace: int, features: Rows, count: int, step: float, decay: float,
    chosen: bool,
) -> None:  # fmt: skip
    """Move one action's weights along its accumulating traces, then let the traces take in the new features."""
    for index in range(count):
        trace = traces[first_trace + index]
        weights[first + index] = multiply_add(step, trace, weights[first + index])
        traces[first_trace + index] = multiply_add(decay, trace, where(chosen, features[index], 0.0))
