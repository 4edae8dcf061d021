"""A ball on a tilting beam, written as scalar functions so that it compiles together with the policy.

nearglue run examples/compiled_task.py:ball_and_beam
"""

import math

from gymnasium import spaces

from nearglue import CompiledTask, Rules, uniform

GRAVITY, TIME_STEP, STEEPEST = 9.81, 0.05, 0.5


def start(episode):
    """The state is the ball's position and speed, and the beam's angle."""
    return uniform(episode, 0, -0.5, 0.5), uniform(episode, 1, -0.3, 0.3), 0.0


def ball_and_beam(turn_rate=1.0):
    """Keep the ball in the middle. Arguments are settings: --set env.turn_rate=0.5"""

    def step(state, action, episode):
        position, speed, angle = state
        angle = min(max(angle + turn_rate * action[0] * TIME_STEP, -STEEPEST), STEEPEST)
        speed += 5 / 7 * GRAVITY * math.sin(angle) * TIME_STEP
        position += speed * TIME_STEP
        fell = abs(position) > 1
        return (position, speed, angle), 0.0 if fell else 1 - abs(position), fell

    return CompiledTask(
        observation_space=spaces.Box(-math.inf, math.inf, (3,)),
        action_space=spaces.Box(-1.0, 1.0, (1,)),
        start=start,
        step=step,
        rules=Rules(max_steps=200, episodes=16, generations=50),
    )
