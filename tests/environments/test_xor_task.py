import pytest
from task_faces import make, on_both_faces, play

from nearglue.task_env import registered_task


@on_both_faces
@pytest.mark.parametrize(
    ("answer", "right", "error"),
    [
        (lambda a, b: abs(a - b), 4, 0),
        (lambda a, b: 7.0 if a != b else -7.0, 4, 0),
        (lambda a, b: 0.6 if a != b else 0.4, 4, 1.6),
        (max, 3, 1),
        (lambda a, b: 0.5, 0, 2),
    ],
)
def test_rewards_count_right_answers_and_fitness_squares_the_rest(face, answer, right, error):
    episode = play(make(face, "xor"), lambda case: answer(*case))
    assert (len(episode.rewards), sum(episode.rewards), episode.terminated) == (4, right, True)
    assert episode.fitness == pytest.approx((4 - error) ** 2)


@on_both_faces
def test_the_final_test_and_the_random_starts_cover_every_order_of_the_cases(face):
    env, (test,) = make(face, "xor"), registered_task("xor").rules.final_tests

    def order(**where):
        return tuple(map(tuple, play(env, [0.0] * 4, **where).observations[:4]))

    orders = {order(start=start) for start in test.starts}
    assert len(orders) == test.passes == 24
    assert all(sorted(cases) == [(0, 0), (0, 1), (1, 0), (1, 1)] for cases in orders)
    assert {order(seed=seed) for seed in range(200)} == orders
