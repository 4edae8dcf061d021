"""NEAR's genomes, as one set of arrays for the whole population."""

from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from nearglue.agents.esn import pack_networks, row_length
from nearglue.arrays import Floats, Ints, checked, kernel_array
from nearglue.errors import NearglueError

DENSITY_RANGE, RADIUS_RANGE = (0.05, 1.0), (0.55, 0.99)
SMALLEST_RADIUS = 0.001  # below it a reservoir is not rescaled


class Reservoirs(NamedTuple):
    """The first axis is the genome. Matrices are padded with zeros to the size of the largest.

    w_in is [units, inputs], the unscaled w is [units, units] with 0 for no link, and w_out is
    [outputs, inputs + units].
    """

    units: Ints
    w_in: Floats
    w: Floats
    w_out: Floats
    density: Floats
    radius: Floats

    @classmethod
    def blank(cls, count: int, room: int, inputs: int, outputs: int) -> Self:
        shapes = (room, inputs), (room, room), (outputs, inputs + room), (), ()
        return cls(np.zeros(count, np.int64), *(np.zeros((count, *shape)) for shape in shapes))

    @classmethod
    def founded(cls, count: int, units: int, inputs: int, outputs: int, random: np.random.Generator) -> Self:
        density = random.uniform(*DENSITY_RANGE, count)
        linked = random.random((count, units, units)) < density[:, None, None]
        return cls(
            np.full(count, units),
            random.uniform(-1, 1, (count, units, inputs)),
            np.where(linked, random.uniform(-1, 1, linked.shape), 0.0),
            random.uniform(-1, 1, (count, outputs, inputs + units)),
            density,
            random.uniform(*RADIUS_RANGE, count),
        )

    @classmethod
    def restored(cls, state: dict[str, Any], count: int, inputs: int, outputs: int) -> Self:
        """Checked, because compiled code will index with these arrays."""
        room = checked("w", state["w"], (count, None, None)).shape[1]
        blank = cls.blank(count, room, inputs, outputs)._asdict()
        arrays = [kernel_array(checked(name, state[name], like.shape), like.dtype.type) for name, like in blank.items()]
        if not (1 <= arrays[0].min() <= arrays[0].max() <= room and all(np.isfinite(array).all() for array in arrays)):
            raise NearglueError("the saved genomes are damaged")
        return cls(*arrays)

    def traits(self) -> Floats:
        """The spectral radius, the real density and the size of each genome: what tells species apart."""
        return np.stack([self.radius, np.count_nonzero(self.w, axis=(1, 2)) / self.units**2, self.units], axis=1)

    def networks(self, noise: float, fixed_radius: float | None = None) -> Floats:
        """A row of weights per genome, with each reservoir scaled to its spectral radius."""
        inputs, outputs = self.w_in.shape[2], self.w_out.shape[1]
        rows = np.zeros((len(self.units), row_length(int(self.units.max()), inputs, outputs)))
        # With one thread, eigenvalues do not depend on the machine's cores, and no idle thread spins.
        with _libraries().limit(limits=1, user_api="blas"):
            for units in np.unique(self.units).tolist():
                group = np.flatnonzero(self.units == units)
                w = self.w[group, :units, :units]
                largest = np.abs(np.linalg.eigvals(w)).max(axis=1)
                scale = (fixed_radius or self.radius[group]) / np.where(largest < SMALLEST_RADIUS, 1.0, largest)
                w_in, w_out = self.w_in[group, :units], self.w_out[group, :, : inputs + units]
                packed = pack_networks(w_in, w * scale[:, None, None], w_out, noise)
                rows[group, : packed.shape[1]] = packed
        return rows


@cache
def _libraries() -> Any:
    return ThreadpoolController()
