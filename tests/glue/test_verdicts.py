"""The test by which a run stops at its target."""

import numpy as np
import pytest

from nearglue.agent_side.verdicts import confirms


def verdict_and_episodes(returns, target):
    played = []

    def play(part):
        played.extend(returns[part])
        return returns[part]

    return confirms(play, len(returns), target), len(played)


@pytest.mark.parametrize(
    ("mean", "expected"),
    [(2, (True, 25)), (0.7, (True, 50)), (0.4, (True, 100)), (0.2, (False, 100)), (-0.1, (False, 25))],
)
def test_only_a_close_case_takes_every_episode(mean, expected):
    assert verdict_and_episodes(mean + np.resize([1.0, -1.0], 100), 0) == expected


def test_one_episode_decides_where_the_start_is_fixed_and_nan_never_passes():
    assert verdict_and_episodes(np.array([3.0]), 3) == (True, 1)
    assert verdict_and_episodes(np.append(np.nan, np.ones(99)), 0) == (False, 25)


def test_luck_seldom_passes_a_mean_that_is_only_at_the_target():
    tries = np.random.default_rng(0).standard_normal((3000, 100))
    assert sum(verdict_and_episodes(returns, 0)[0] for returns in tries) < 12
