"""Plays a job through the step exchange. The results are those of a rollout, bit for bit."""

import numpy as np

from nearglue.arrays import Array, Ints, checked
from nearglue.contract import TaskSpec
from nearglue.engine.actor import Actor
from nearglue.jobs import Job, Lanes, Observed, Outcome


class SteppingPlayer:
    def __init__(self, lanes: Lanes, spec: TaskSpec) -> None:
        self._lanes, self._capacity = lanes, spec.lanes
        self._actor = Actor(spec.observations, spec.actions)

    def play(self, job: Job) -> Outcome:
        """Episodes are numbered row by row. A lane whose episode ends takes the next one that waits."""
        if job.starts is not None:
            checked("starts", job.starts, (job.seeds.shape[1], None))
        count = job.seeds.size
        outcome = Outcome.empty((count,))
        lanes = np.arange(min(self._capacity, count))
        playing, totals, began = lanes.copy(), np.zeros(len(lanes)), np.zeros(len(lanes), np.int64)
        waiting, clock = len(lanes), 0
        self._actor.load(job.population, len(lanes), job.exact)
        seen = self._begin(job, lanes, playing)
        while len(lanes):
            stepped = self._lanes.step(lanes, self._actor.act(lanes, *seen))
            seen = Observed(stepped.observations, stepped.masks)
            totals += stepped.rewards
            clock += 1
            if not (stepped.terminated or stepped.truncated):
                continue
            rows = np.array(stepped.terminated + stepped.truncated)
            ended = playing[rows]
            outcome.returns[ended] = outcome.fitness[ended] = totals[rows]
            outcome.steps[ended] = clock - began[rows]
            outcome.terminated[ended[: len(stepped.terminated)]] = True
            for row, fitness in stepped.fitness:
                outcome.fitness[playing[row]] = fitness

            reused, spare = rows[: count - waiting], rows[count - waiting :]
            if len(reused):
                playing[reused], totals[reused], began[reused] = np.arange(waiting, waiting + len(reused)), 0, clock
                waiting += len(reused)
                seen = _with_rows(seen, reused, self._begin(job, lanes[reused], playing[reused]))
            if len(spare):
                kept = np.ones(len(lanes), np.bool_)
                kept[spare] = False
                lanes, playing, totals, began = lanes[kept], playing[kept], totals[kept], began[kept]
                seen = Observed(seen.observations[kept], None if seen.masks is None else seen.masks[kept])
        return Outcome._make(values.reshape(job.seeds.shape) for values in outcome)

    def _begin(self, job: Job, lanes: Ints, numbers: Ints) -> Observed:
        networks, episodes = np.divmod(numbers, job.seeds.shape[1])
        seeds = job.seeds[networks, episodes]
        self._actor.begin(lanes, networks, seeds)
        starts = None if job.starts is None else job.starts[episodes]
        return self._lanes.reset(lanes, seeds, job.max_steps, job.exact, starts)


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
