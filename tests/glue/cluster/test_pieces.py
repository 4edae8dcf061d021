import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nearglue.cluster.pieces import cut, join
from nearglue.jobs import Job, Outcome
from nearglue.population import Population


def job_of(networks, episodes, learns=False):
    weights, seeds = np.arange(networks)[:, None] + 0.5, np.arange(networks * episodes).reshape(networks, episodes)
    population = Population("any", weights, np.zeros((1, 2)), np.zeros(0) if learns else None)
    return Job(population, seeds, 10, True, np.arange(episodes)[:, None] * 1000.0, pooled=True)


def play(job):
    """Each figure depends on one part of the job. Learning depends on all of a network's episodes."""
    weights, seeds = job.population.weights, job.seeds
    learned = None if job.population.learning is None else weights + seeds.sum(axis=1, keepdims=True)
    outcome = Outcome(weights + seeds, job.starts.T + seeds, seeds, seeds % 3 == 0, learned)
    return outcome.pooled() if job.pooled else outcome


@given(st.integers(1, 40), st.integers(1, 40), st.booleans(), st.integers(1, 50), st.none() | st.floats(1e-7, 10))
def test_the_pieces_add_up_to_the_job(networks, episodes, learns, slots, episode_seconds):
    job = job_of(networks, episodes, learns)
    pieces = cut(job, slots, episode_seconds)
    assert sum(piece.of(job).seeds.size for piece in pieces) == job.seeds.size
    np.testing.assert_equal(join(job, pieces, [play(piece.of(job)) for piece in pieces]).pooled(), play(job))


def test_slow_episodes_end_one_by_one_and_quick_ones_take_a_piece_a_slot():
    job = job_of(100, 5)
    sizes = [piece.of(job).seeds.size for piece in cut(job, 4, 1.0)]
    assert sizes[0] == 40
    assert sizes[-8:] == [1] * 8
    assert [piece.of(job).seeds.size for piece in cut(job, 4, 1e-6)] == [125] * 4


def test_the_episodes_of_one_champion_are_spread():
    assert len(cut(job_of(1, 100), 32, 1.0)) >= 96
