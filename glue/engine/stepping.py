"""Plays a job through the step exchange. The results are those of a rollout, bit for bit."""

import numpy as np

from nearglue.arrays import Array, Ints, checked, kernel_array
from nearglue.contract import TaskSpec
from nearglue.engine.actor import Actor
from nearglue.jobs import PER_EPISODE, Job, Lanes, Observed, Outcome


class SteppingPlayer:
    def __init__(self, lanes: Lanes, spec: TaskSpec) -> None:
        self._lanes, self._capacity = lanes, spec.lanes
        self._actor = Actor(spec.observations, spec.actions)

    def play(self, job: Job) -> Outcome:
        """Episodes are numbered row by row. A lane plays one, or all those of a network that learns."""
        if job.starts is not None:
            checked("starts", job.starts, (job.seeds.shape[1], None))
        count, learns = job.seeds.size, job.population.learning is not None
        turn = job.seeds.shape[1] if learns else 1
        outcome = Outcome.empty(job.seeds.shape)
        returns, fitness, steps, terminated = (getattr(outcome, name).reshape(-1) for name in PER_EPISODE)
        lanes: Ints = np.arange(min(self._capacity, count // turn))
        playing, began, (totals, rewards) = lanes * turn, np.zeros_like(lanes), np.zeros((2, len(lanes)))
        waiting, clock = len(lanes) * turn, 0
        self._actor.load(job.population, len(lanes), job.exact)
        seen = self._begin(job, lanes, playing)
        while len(lanes):
            stepped = self._lanes.step(lanes, self._actor.act(lanes, *seen, rewards))
            seen, rewards = Observed(stepped.observations, stepped.masks), kernel_array(stepped.rewards, np.float64)
            totals += rewards
            clock += 1
            if not (stepped.terminated or stepped.truncated):
                continue
            rows = np.array(stepped.terminated + stepped.truncated)
            ended = playing[rows]
            returns[ended] = fitness[ended] = totals[rows]
            steps[ended], terminated[ended[: len(stepped.terminated)]] = clock - began[rows], True
            for row, value in stepped.fitness:
                fitness[playing[row]] = value
            for last, terminal in ((stepped.terminated, True), (stepped.truncated, False)) if learns else ():
                self._actor.act(lanes[last], *_only(seen, last), rewards[last], terminal)

            following = ended + 1
            free = following % turn == 0
            following[free] = waiting + turn * np.arange(free.sum())
            waiting += turn * int(free.sum())
            playing[rows], totals[rows], rewards[rows], began[rows] = following, 0, 0, clock
            reused = rows[following < count]
            if len(reused):
                seen = _with_rows(seen, reused, self._begin(job, lanes[reused], playing[reused]))
            if len(reused) < len(rows):
                kept = np.flatnonzero(playing < count)
                lanes, playing, began = lanes[kept], playing[kept], began[kept]
                totals, rewards = totals[kept], rewards[kept]
                seen = _only(seen, kept)
        return outcome._replace(learned=self._actor.weights.astype(np.float64)) if learns else outcome

    def _begin(self, job: Job, lanes: Ints, numbers: Ints) -> Observed:
        networks, episodes = np.divmod(numbers, job.seeds.shape[1])
        seeds = job.seeds[networks, episodes]
        self._actor.begin(lanes, networks, seeds)
        starts = None if job.starts is None else job.starts[episodes]
        return self._lanes.reset(lanes, seeds, job.max_steps, job.exact, starts)


def _only(seen: Observed, rows: Ints | list[int]) -> Observed:
    return Observed(seen.observations[rows], None if seen.masks is None else seen.masks[rows])


def _with_rows(seen: Observed, rows: Ints, fresh: Observed) -> Observed:
    # A task may start with whole numbers and go on with fractions, or the reverse.
    observations = seen.observations.astype(np.promote_types(seen.observations.dtype, fresh.observations.dtype))
    observations[rows] = fresh.observations
    some_masks = fresh.masks if seen.masks is None else seen.masks
    if some_masks is None:
        return Observed(observations, None)
    masks: Array = np.ones((len(observations), some_masks.shape[1]), np.bool_)
    masks[:] = True if seen.masks is None else seen.masks
    masks[rows] = True if fresh.masks is None else fresh.masks
    return Observed(observations, masks)
