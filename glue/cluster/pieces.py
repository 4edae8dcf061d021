"""Cuts a job into pieces for many workers, and joins their outcomes. No result depends on the cuts."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nearglue.jobs import PER_EPISODE, Job, Outcome

_ROUNDS = 3  # a slot's share of what is left takes this many pieces
_SHORTEST_SECONDS = 0.05
_SCHEDULER_SECONDS = 0.002  # a piece takes about this much of the one scheduler that serves all slots


class Piece(NamedTuple):
    networks: slice
    episodes: slice

    def of(self, job: Job) -> Job:
        """Not pooled, since a mean of means would depend on the cuts."""
        population = replace(job.population, weights=job.population.weights[self.networks])
        starts = None if job.starts is None else job.starts[self.episodes]
        return replace(job, population=population, seeds=job.seeds[self], starts=starts, pooled=False)


def cut(job: Job, slots: int, episode_seconds: float | None) -> list[Piece]:
    """Pieces shrink towards the end, so that workers finish together however much the episodes vary.

    None is so short that sending it costs more than playing it. A network that learns keeps its episodes together.
    """
    (networks, episodes), total = job.seeds.shape, job.seeds.size
    shortest = max(_SHORTEST_SECONDS, slots * _SCHEDULER_SECONDS)
    fewest = min(math.ceil(shortest / episode_seconds), math.ceil(total / slots)) if episode_seconds else 1
    pieces, done = [], 0
    while done < total:
        size = max(math.ceil((total - done) / (_ROUNDS * slots)), fewest)
        network, episode = divmod(done, episodes)
        if job.population.learning is not None or (size >= episodes and not episode):
            rows = min(max(round(size / episodes), 1), networks - network)
            pieces.append(Piece(slice(network, network + rows), slice(0, episodes)))
            done += rows * episodes
        else:
            size = min(size, episodes - episode)
            pieces.append(Piece(slice(network, network + 1), slice(episode, episode + size)))
            done += size
    return pieces


def join(job: Job, pieces: Sequence[Piece], outcomes: Sequence[Outcome]) -> Outcome:
    whole = Outcome.empty(job.seeds.shape)
    for piece, outcome in zip(pieces, outcomes, strict=True):
        for name in PER_EPISODE:
            getattr(whole, name)[piece] = getattr(outcome, name)
    learned = [outcome.learned for outcome in outcomes if outcome.learned is not None]
    return whole._replace(learned=np.concatenate(learned)) if learned else whole
