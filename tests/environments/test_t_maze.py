from collections import Counter

import numpy as np
import pytest
from task_faces import make, on_both_faces, play

from nearglue import FinalTest, NearglueError, TaskSpec
from nearglue.agent_side.verdicts import Judge
from nearglue.jobs import Outcome
from nearglue.task_env import registered_task

LEFT, FORWARD, RIGHT = range(3)
HIGH_ON_THE_RIGHT = [0, 0, 0, 1, 0]


def ideal(low_colours=(0.1, 0.8)):
    """Goes right until it sees a low reward, and then changes sides."""
    side = [RIGHT]

    def act(observation):
        if observation[3] in low_colours:
            side[0] = LEFT + RIGHT - side[0]
        return side[0] if observation[1] else FORWARD

    return act


@on_both_faces
def test_a_walk_to_each_reward(face):
    walks = [FORWARD] * 3 + [RIGHT] * 3 + [FORWARD] * 4 + [LEFT] * 3
    episode, corridor, arm = (
        play(make(face, "t-maze"), walks, HIGH_ON_THE_RIGHT),
        [[1, 0, 1, 0]] * 3,
        [[0, 1, 0, 0]] * 3,
    )
    assert episode.observations.tolist() == [*corridor, *arm, [0, 1, 1, 1], *corridor, *arm, [1, 1, 0, 0.1]]
    assert episode.rewards == [0] * 5 + [1] + [0] * 6 + [0.2]


@pytest.mark.parametrize("walk", [[LEFT], [FORWARD, RIGHT], [FORWARD] * 4, [FORWARD] * 3 + [LEFT, FORWARD]])
def test_a_wall_costs_and_ends_the_trial(walk):
    episode = play(make("python", "t-maze"), walk * 101, HIGH_ON_THE_RIGHT)
    assert episode.rewards == ([0] * (len(walk) - 1) + [-0.4]) * 100
    assert episode.terminated


def test_the_rewards_swap_once_at_a_fresh_trial_from_35_to_65():
    envs, swaps = make("compiled", "t-maze", num_envs=1000), np.zeros(1000, int)
    envs.reset(seed=0, options={"state": HIGH_ON_THE_RIGHT})
    for trial in range(100):
        prizes = sum(envs.step(np.full(1000, action))[1] for action in [FORWARD] * 3 + [RIGHT] * 4)
        assert (prizes[swaps < trial] == 0.2).all()
        swaps += prizes == 1
    counts = Counter(swaps.tolist())
    assert sorted(counts) == list(range(35, 66))
    assert max(counts.values()) < 60


@pytest.mark.parametrize(("task", "colours"), [("t-maze", {0, 0.1, 1}), ("t-maze-nonlinear", {0, 0.1, 0.3, 0.8, 1})])
def test_an_ideal_agent_scores_395_2_over_the_four_deployments(task, colours):
    env, four = make("python", task), registered_task(task).rules.final_tests[0].starts
    episodes = [play(env, ideal(), start, seed) for seed, start in enumerate(four)]
    assert [sum(episode.rewards) for episode in episodes] == pytest.approx([99.2, 98.4] * 2)
    assert {colour for episode in episodes for colour in episode.observations[:, 3]} == colours
    assert {tuple(env.reset(seed=seed)[1]["state"]) for seed in range(50)} == set(map(tuple, four))


@pytest.mark.parametrize(("slip_at", "solved"), [(None, True), (0, False), (57, False)])
def test_every_set_of_four_must_reach_395_so_luck_does_not_solve(slip_at, solved):
    task = registered_task("t-maze")

    def candidate(seeds, max_steps, starts):
        outcome = Outcome.empty(seeds.shape)
        outcome.returns[0] = np.where(starts[:, 3] > 0, 99.2, 98.4) - 0.8 * (np.arange(len(starts)) == slip_at)
        return outcome

    judge = Judge(TaskSpec(task.observation_space, task.action_space, task.rules), compiled=True)
    assert judge.passes_tests(candidate, 1) == solved


def test_episodes_that_count_together_must_fill_their_sets():
    with pytest.raises(NearglueError, match="multiple of that many starts"):
        FinalTest(max_steps=1, min_return=0, starts=[[0.0]] * 3, together=2)
