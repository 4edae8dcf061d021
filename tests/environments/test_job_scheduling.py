from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from task_faces import assert_replays, make, mean_return, on_both_faces, play

from nearglue import Episode, NearglueError
from nearglue.environments.job_scheduling import count_first_jobs, job_scheduling, utility

PRIORITIES = [6, 12, 13, 3, 8, 2, 5, 9, 10, 15, 14, 0, 1, 7, 4, 11]
UTILITY_CORNERS = [[0, 0, 0, -50, -150], [0, 0, 0, -100, -150], [0, -50, -150, -150, -150], [0, -100, -150, -150, -150]]


class PlainQueue:
    def __init__(self, types):
        self.jobs, self.arrivals = [(kind, 0) for kind in types[:100]], list(types[100:])

    def bins(self):
        return [4 * kind + min(age // 50, 3) for kind, age in self.jobs]

    def counts(self):
        return np.bincount(np.array(self.bins(), int), minlength=16).tolist()

    def serve(self, chosen):
        kind, age = self.jobs.pop(self.bins().index(chosen) if chosen in self.bins() else 0)
        self.jobs = [(other, waited + 1) for other, waited in self.jobs]
        if self.arrivals:
            self.jobs.append((self.arrivals.pop(0), 0))
        return np.interp(age, [0, 50, 100, 150, 200], UTILITY_CORNERS[kind])


def job_types(seed):
    episode = Episode(seed, 0, np.zeros(job_scheduling().memory_size))
    job_scheduling().start(episode)
    return episode.memory[:200].astype(int).tolist()


@on_both_faces
def test_the_authors_recordings(reference, face):
    cases = reference("job_scheduling.json")["cases"]
    recorded_types = np.array([case["initial_types"] + case["arrival_types"] for case in cases])

    def start(episode):
        for job in range(200):
            episode.memory[job] = recorded_types[episode.seed, job]
        return count_first_jobs(episode.memory)

    env = make(face, replace(job_scheduling(variant="paper"), start=start))
    for number, case in enumerate(cases):
        assert_replays(play(env, case["actions"], seed=number), case, 0)


@on_both_faces
@settings(max_examples=15)
@given(st.integers(0, 2**32 - 1), st.permutations(range(16)), st.sampled_from([0, 0.1, 1]))
def test_against_a_plain_queue_with_empty_bins_too(face, seed, priorities, carelessness):
    queue, random = PlainQueue(job_types(seed)), np.random.default_rng(seed)
    counts, actions, rewards = [queue.counts()], [], []
    while queue.jobs:
        careful = next(place for place in priorities if counts[-1][place])
        actions.append(random.integers(16) if random.random() < carelessness else careful)
        rewards.append(queue.serve(actions[-1]))
        counts.append(queue.counts())
    episode = play(make(face, "job-scheduling"), actions, seed=seed)
    assert episode.observations.tolist() == counts
    assert episode.rewards == rewards
    assert np.array_equal(episode.masks, np.array(counts) > 0)
    assert (len(rewards), episode.terminated, episode.truncated) == (200, True, False)


def test_utility_at_every_age():
    for kind, corners in enumerate(UTILITY_CORNERS):
        assert [utility(kind, age) for age in range(201)] == np.interp(range(201), range(0, 201, 50), corners).tolist()


@on_both_faces
def test_a_start_state_deals_the_first_jobs(face):
    start = [0] * 8 + [40, 0, 0, 0, 60, 0, 0, 0]
    assert play(make(face, "job-scheduling"), [12, 12, 8, 12, 5], start).rewards == [0, -2, -2, -6, -4]


@on_both_faces
@pytest.mark.parametrize("first", [[99], [101], [0, 100], [99.5, 0, 0, 0, 0.5], [-1, 0, 0, 0, 101], [np.nan]])
@pytest.mark.filterwarnings("ignore:.*not within the observation space")
def test_an_impossible_start_state_is_refused(face, first):
    with pytest.raises(NearglueError, match="100 jobs of age 0"):
        play(make(face, "job-scheduling"), [0], first + [0] * (16 - len(first)))


@pytest.mark.parametrize(
    ("preferences", "known"),
    [(lambda random, shape: random.random(shape), -11_140), (lambda random, shape: -np.argsort(PRIORITIES), -5_184)],
)
def test_simple_policies_earn_the_known_returns(preferences, known):
    random = np.random.default_rng(0)

    def policy(counts, masks):
        return np.where(masks, preferences(random, masks.shape), -np.inf).argmax(axis=1)

    mean, error = mean_return("job-scheduling", policy, 3000)
    assert mean == pytest.approx(known, abs=4 * error)
    assert error < 25
