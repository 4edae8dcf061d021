"""A Gaussian search distribution, adapted by CMA-ES (Hansen, 2016) with mirrored samples.

The spread of each coordinate is learned apart from the correlations (Akimoto and Hansen, 2020). It is learned
far sooner, and in a large space it is all that is learned. The state is plain arrays, and can gain coordinates.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from nearglue.arrays import Floats

SPREAD_RANGE = 1e-9, 1e3  # where saturated outputs reward ever larger weights, it would grow until it overflowed
MOST_CORRELATED = 100  # coordinates; beyond this, correlations cost more time than they save
_DRAWS_PER_COORDINATE = 5  # with more, the spreads grow fast enough alone, and the step size would overshoot
_COORDINATES_PER_DELAY = 25  # correlations change slowly in a large space, so `root` is renewed less often


@dataclass
class Gaussian:
    """A sample is `mean + spread * (root @ z)`. `root` is empty where correlations are not learned.

    `pending` is what has been learned about them since `root` was renewed.
    """

    mean: Floats
    spread: Floats
    root: Floats
    pending: Floats
    paths: Floats
    condition: float = 1.0
    updates: int = 0

    @classmethod
    def around(cls, mean: Floats, spread: Floats) -> Self:
        size = len(mean)
        root = np.eye(size if size <= MOST_CORRELATED else 0)
        return cls(mean, spread, root, np.zeros_like(root), np.zeros((3, size)))

    def extended(self, mean: Floats, spread: Floats) -> Self:
        """With further coordinates, which are not correlated with the present ones."""
        larger, size = self.around(np.append(self.mean, mean), np.append(self.spread, spread)), len(self.mean)
        if len(larger.root):
            larger.root[:size, :size], larger.condition = self.root, self.condition
        return larger

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        """Standard normal points, in pairs of opposites."""
        half = random.standard_normal((-(-count // 2), len(self.mean)))
        return np.stack([half, -half], axis=1).reshape(-1, len(self.mean))[:count]

    def points(self, draws: Floats) -> Floats:
        return self.mean + self.spread * self._correlated(draws)

    def update(self, draws: Floats, fitness: Floats, quick_spreads: bool = True) -> None:
        """Move towards the fitter draws. Equal fitnesses share their weights, so a plateau teaches nothing.

        Without `quick_spreads`, spreads are learned only together with the correlations, where there are any.
        """
        count, size = draws.shape
        ranked = math.log((count + 1) / 2) - np.log(np.arange(1, count + 1))
        good, bad = ranked.clip(min=0), ranked.clip(max=0)
        if not good.any() or (fitness == fitness[0]).all():
            return
        good /= good.sum()
        mass = 1 / (good**2).sum()
        _, group, members = np.unique(-fitness, return_inverse=True, return_counts=True)
        good, bad = (
            np.add.reduceat(by_rank, np.cumsum(members) - members)[group] / members[group]
            for by_rank in (good, bad / -bad.sum())
        )
        # Opposite draws that are both chosen cancel, so their expected length must be taken from the weights.
        paired = np.append(good, np.zeros(count % 2)).reshape(-1, 2)
        strength = 1 / max(math.sqrt(((paired[:, 0] - paired[:, 1]) ** 2).sum()), 1e-12)
        shift = good @ draws
        self.mean = self.mean + self.spread * self._correlated(shift)
        self.updates += 1

        path_rate = (mass + 2) / (size + mass + 5)
        rates = [_shape_rates(freedom, size, mass, count) for freedom in (size * (size + 1) / 2, size)]
        fading = np.array([[path_rate], [rates[0][2]], [rates[1][2]]])
        self.paths = (1 - fading) * self.paths + np.sqrt(fading * (2 - fading)) * strength * shift
        weights = good + bad * size / np.maximum((draws**2).sum(axis=1), size / 2)
        total = (good + bad).sum()

        if quick_spreads or not len(self.root):
            one, many, _ = rates[1]
            change = one * (self.paths[2] ** 2 - 1) + many * (weights @ draws**2 - total)
            self.spread = self.spread * np.exp(change.clip(-1, 1) / (2 * self._damping()))
        if len(self.root):
            self._reshape(draws, weights, total, *rates[0][:2])
        expected = math.sqrt(size * (1 - (1 - path_rate) ** (2 * self.updates))) * (1 - 1 / (4 * size))
        damping = 1 + path_rate + 2 * max(0.0, math.sqrt((mass - 1) / (size + 1)) - 1)
        growth = path_rate / damping * (float(np.linalg.norm(self.paths[0])) / expected - 1)
        fastest = min(_DRAWS_PER_COORDINATE * size / count, 1) ** 2
        self.spread = np.clip(self.spread * math.exp(min(growth, fastest)), *SPREAD_RANGE)

    def _correlated(self, draws: Floats) -> Floats:
        return draws @ self.root if len(self.root) else draws

    def _damping(self) -> float:
        """Where coordinates are strongly correlated, a change of spread would undo what `root` has learned."""
        return max(1.0, self.condition - 1)

    def _reshape(self, draws: Floats, weights: Floats, total: float, one: float, many: float) -> None:
        identity = np.eye(len(self.mean))
        change = (
            self.pending
            + one * (np.outer(self.paths[1], self.paths[1]) - identity)
            + many * ((draws.T * weights) @ draws - total * identity)
        )
        waits = self.updates % math.ceil(len(self.mean) / _COORDINATES_PER_DELAY)
        self.pending = change if waits else np.zeros_like(change)
        if waits:
            return
        change *= min(1.0, 0.75 / max(-float(np.linalg.eigvalsh(change)[0]), 1e-300))  # stays positive definite
        covariance = self.root @ (identity + change) @ self.root
        scales = np.sqrt(np.diag(covariance))
        values, vectors = np.linalg.eigh(covariance / np.outer(scales, scales))
        roots = np.sqrt(values.clip(min=1e-12))
        self.spread, self.root, self.condition = (
            self.spread * scales,
            (vectors * roots) @ vectors.T,
            float(roots[-1] / roots[0]),
        )


def _shape_rates(freedom: float, size: int, mass: float, count: int) -> tuple[float, float, float]:
    """The learning rates of the rank-one update, the rank-mu update, and the path behind the first."""
    one = 1 / (2 * (freedom / size + 1) * (size + 1) ** 0.75 + mass / 2)
    many = min((mass + 1 / mass - 2 + count / (2 * (count + 5))) * one, 1 - one)
    return one, many, math.sqrt(mass * one) / 2
