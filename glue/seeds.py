"""Counter-based random streams. Nothing random is carried from one generation to the next."""

import math
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

Seeds = NDArray[np.uint32]


class Purpose(IntEnum):
    """The values are part of the run folder's format: a resumed run must draw the same numbers."""

    FOUNDING = 0
    BREEDING = 1
    SEARCH = 2
    SELECTION = 3
    VALIDATION = 4
    SCORE = 5
    PROBE = 6
    EPISODE = 7


def stream(seed: int, purpose: Purpose, generation: int = 0) -> np.random.Generator:
    return np.random.Generator(np.random.Philox(key=seed, counter=[0, 0, purpose, generation]))


def episode_seeds(seed: int, purpose: Purpose, generation: int, shape: tuple[int, ...]) -> Seeds:
    """Scores take their seeds from the upper half of the range, which the search never draws from."""
    count, low = math.prod(shape), 2**31 if purpose is Purpose.SCORE else 0
    bits = stream(seed, purpose, generation).bit_generator.random_raw((count + 1) // 2).astype("<u8", copy=False)
    seeds: Seeds = bits.view("<u4")[:count].reshape(shape) >> 1 | np.uint32(low)
    return seeds


def gymnasium_seed(seed: int | None, random: np.random.Generator) -> int:
    """The episode's seed for a Gymnasium `reset`, whose own may be absent or too long."""
    return seed if seed is not None and seed < 2**32 else int(random.integers(2**32))
