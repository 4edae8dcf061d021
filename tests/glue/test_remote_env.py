import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from nearglue import NearglueError, RemoteEnv

from processes import SUPPORT


def trace(env, steps=60):
    env.action_space.seed(0)
    seen = [env.reset(seed=3)[0]]
    for step in range(steps):
        seen.append(env.step(env.action_space.sample())[:4])
        if any(seen[-1][2:]):
            seen.append(env.reset(seed=step)[0])
    return seen


@pytest.mark.filterwarnings("ignore:.*(infinity|render modes)")
def test_a_served_gymnasium_task_is_the_task_itself(servers):
    address = servers.start("env", "gym:CartPole-v1")
    with RemoteEnv(address, max_steps=15) as env:
        assert data_equivalence(trace(env), trace(gymnasium.make("CartPole-v1", max_episode_steps=15)), exact=True)
        check_env(env)
        with pytest.raises(NearglueError, match="busy with another experiment"):
            RemoteEnv(address)
    with pytest.raises(NearglueError, match=r"unknown setting 'env\.colour'"):
        RemoteEnv(address, colour="red")
    RemoteEnv(address).close()


def test_a_served_compiled_task_takes_a_start_state(servers):
    with RemoteEnv(servers.start("env", "mountain-car")) as env:
        assert env.reset(options={"state": [0.49, 0.07]})[0].tolist() == [0.49, 0.07]
        assert env.step(2)[1:4] == (0.0, True, False)
        with pytest.raises(NearglueError, match="no running episode"):
            env.step(2)


def test_masks_arrive_and_a_wrong_action_never_reaches_the_task(servers):
    with RemoteEnv(servers.start("env", f"{SUPPORT}/user_code.py:Masked")) as env:
        info = env.reset(seed=0)[1]
        with pytest.raises(NearglueError, match="the action 2 is not in Discrete"):
            env.step(2)
        for _ in range(10):
            *_, terminated, _, info = env.step(env.action_space.sample(info["action_mask"]))
    assert terminated
