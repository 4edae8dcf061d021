"""Plays an episode of a compiled task as plain Python, or in the compiled float64 lanes."""

from itertools import count
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

import nearglue.environments  # noqa: F401
from nearglue.task_env import TaskEnv
from nearglue.task_vector_env import TaskVectorEnv

on_both_faces = pytest.mark.parametrize("face", ["python", "compiled"])


def make(face, task, **settings):
    if not isinstance(task, str):
        return TaskEnv(task) if face == "python" else TaskVectorEnv(task, 1)
    return (gymnasium.make if face == "python" else gymnasium.make_vec)(f"nearglue/{task}-v0", **settings)


def play(env, actions, start=None, seed=0):
    """`actions` is a list, or a function of the observation. The lists of what was seen begin with the start."""
    vector = isinstance(env, gymnasium.vector.VectorEnv)

    def only(result):
        return [{k: v[0] for k, v in x.items()} if isinstance(x, dict) else x[0] for x in result] if vector else result

    space = env.single_observation_space if vector else env.observation_space
    observation, info = only(env.reset(seed=seed, options=None if start is None else {"state": start}))
    observations, infos, rewards, terminated, truncated = [observation], [info], [], False, False
    for step in count() if callable(actions) else range(len(actions)):
        action = actions(observation) if callable(actions) else actions[step]
        action = np.reshape(action, env.action_space.shape)[()]
        observation, reward, terminated, truncated, info = only(env.step(action))
        observations.append(observation)
        infos.append(info)
        rewards.append(reward)
        if terminated or truncated:
            break
    return SimpleNamespace(
        observations=np.array([gymnasium.spaces.flatten(space, each) for each in observations]),
        within_space=all(each in space for each in observations),
        states=np.array([each["state"] for each in infos]),
        masks=[each.get("action_mask") for each in infos],
        rewards=rewards,
        terminated=terminated,
        truncated=truncated,
        fitness=info.get("fitness"),
    )


def assert_replays(episode, case, tolerance, seen=slice(None)):
    """`seen` picks the observed columns of the recorded states."""
    states = np.array([case["start"], *case["states"]])
    np.testing.assert_allclose(episode.states, states, rtol=0, atol=tolerance, err_msg=case["name"])
    np.testing.assert_array_equal(episode.observations, episode.states[:, seen])
    assert episode.rewards == case["rewards"]
    assert episode.terminated == case["terminal"][-1]


def mean_return(task, policy, episodes):
    """`policy` maps all the episodes' observations and masks to their actions."""
    envs = make("compiled", task, num_envs=episodes)
    observations, info = envs.reset(seed=1)
    totals, running = np.zeros(episodes), np.ones(episodes, bool)
    while running.any():
        observations, rewards, terminated, truncated, info = envs.step(policy(observations, info.get("action_mask")))
        totals += rewards * running
        running &= ~(terminated | truncated)
    return totals.mean(), totals.std() / np.sqrt(episodes)
