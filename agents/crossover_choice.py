"""NEAR's adaptive choice between its two crossovers (the paper's equations 2 to 4)."""

import numpy as np

from nearglue.agents.near_operators import FITTEST, LARGEST
from nearglue.arrays import Floats, Ints

_RATE, _LEAST_CHANCE = 0.5, 0.1


def updated_strengths(strengths: Floats, crossover: Ints, fitness: Floats, parent_fitness: Floats) -> Floats:
    """Credit each crossover with how far its children beat their fitter parent. Invalid fitness is -inf."""
    gains, comparable = np.zeros(len(fitness)), np.isfinite(fitness) & np.isfinite(parent_fitness)
    gains[comparable] = np.maximum(fitness[comparable] / 2 - parent_fitness[comparable] / 2, 0)
    gains /= gains.max() or 1.0  # only their ratio counts, and this way no sum overflows
    quality = np.array(
        [gains[crossover == kind].sum() / max((crossover == kind).sum(), 1) for kind in (FITTEST, LARGEST)]
    )
    shares = quality / quality.sum() if quality.any() else 0.5
    updated: Floats = _RATE * shares + (1 - _RATE) * strengths
    return updated


def chance_of_largest(strengths: Floats) -> float:
    return float(_LEAST_CHANCE + (1 - 2 * _LEAST_CHANCE) * strengths[LARGEST] / strengths.sum())
