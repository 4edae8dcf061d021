"""NEAR's genomes, as one set of arrays for the whole population."""

from typing import Any, NamedTuple, Self

import numpy as np

from nearglue.agents.esn import pack_networks, row_length
from nearglue.arrays import Floats, Ints, checked, kernel_array
from nearglue.blas import one_blas_thread
from nearglue.cores import in_parts, on_all_cores
from nearglue.errors import NearglueError
from nearglue.population import MAX_WEIGHTS

DENSITY_RANGE, RADIUS_RANGE = (0.05, 1.0), (0.55, 0.99)
SMALLEST_RADIUS = 0.001  # below it a reservoir is not rescaled
PART = 200  # genomes that are worth a thread. Each part breeds with its own random numbers.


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
    def founded(
        cls, count: int, units: int, inputs: int, outputs: int, random: np.random.Generator, share: float | None = None
    ) -> Self:
        """`share` gives all the same density."""
        if not fits(count, units, inputs, outputs):
            raise NearglueError(
                f"{count} networks with {inputs} inputs, {units} units and {outputs} outputs have more than "
                f"{MAX_WEIGHTS:,} weights; lower agent.population"
            )
        density = random.uniform(*DENSITY_RANGE, count) if share is None else np.full(count, share)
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
        checked("w", state["w"], (count, room, room))  # before anything of that size is made
        blank = cls.blank(count, room, inputs, outputs)._asdict()
        arrays = [kernel_array(checked(name, state[name], like.shape), like.dtype.type) for name, like in blank.items()]
        if not (1 <= arrays[0].min() <= arrays[0].max() <= room and all(np.isfinite(array).all() for array in arrays)):
            raise NearglueError("the saved genomes are damaged")
        return cls(*arrays)

    def part(self, genomes: slice) -> "Reservoirs":
        return Reservoirs._make(array[genomes] for array in self)

    def traits(self) -> Floats:
        """The spectral radius, the real density and the size of each genome: what tells species apart."""
        return np.stack([self.radius, np.count_nonzero(self.w, axis=(1, 2)) / self.units**2, self.units], axis=1)

    def networks(self, noise: float, fixed_radius: float | None = None) -> Floats:
        """A row of weights per genome, with each reservoir scaled to its spectral radius."""
        room, (count, outputs, _), inputs = int(self.units.max()), self.w_out.shape, self.w_in.shape[2]
        largest = self._spectral_radii()
        scale = (fixed_radius or self.radius) / np.where(largest < SMALLEST_RADIUS, 1.0, largest)
        rows = np.empty((count, row_length(room, inputs, outputs)))

        def pack(part: slice) -> None:
            units, w_in, w, w_out, _, _ = self.part(part)
            w = w[:, :room, :room] * scale[part, None, None]
            pack_networks(units, w_in[:, :room], w, w_out[:, :, : inputs + room], noise, rows[part])

        in_parts(count, PART, pack)
        return rows

    def _spectral_radii(self) -> Floats:
        radii, order = np.empty(len(self.units)), np.argsort(self.units)

        def measure(alike: Ints) -> None:
            units = self.units[alike[0]]
            radii[alike] = np.abs(np.linalg.eigvals(self.w[alike, :units, :units])).max(axis=1)

        cuts = np.union1d(np.flatnonzero(np.diff(self.units[order])) + 1, np.arange(PART, len(order), PART))
        with one_blas_thread():
            on_all_cores(measure, np.split(order, cuts), len(order) > PART)
        return radii


def fits(count: int, units: int, inputs: int, outputs: int) -> bool:
    return count * row_length(units, inputs, outputs) <= MAX_WEIGHTS
