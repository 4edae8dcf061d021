"""NEAR's mutations, crossovers and density repair. `breed` is compiled; each function also runs as it is.

The matrices that these functions change are views of one genome, cut to its size.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nearglue.agents.reservoirs import DENSITY_RANGE, RADIUS_RANGE, Reservoirs
from nearglue.arrays import Flags, Ints

Random = np.random.Generator
Matrix = Any  # a 2-D array of floats; NumPy's own types cannot tell that an item of it is a float

WEIGHT_BOUND, READOUT_BOUND = 100.0, 1e5
NO_CROSSOVER, FITTEST, LARGEST = -1, 0, 1


class Rates(NamedTuple):
    weight_power: float
    p_weight: float
    p_replace: float
    p_radius: float
    p_density: float
    p_add_unit: float
    p_add_link: float
    max_units: int


class Plan(NamedTuple):
    """How each child is made. `fitter` is the only parent of a child without crossover."""

    fitter: Ints
    other: Ints
    crossover: Ints
    mutated: Flags
    elite: Flags


def breed(random: Random, parents: Reservoirs, children: Reservoirs, plan: Plan, rates: Rates) -> None:
    """Fill the blank `children`, which have room for one unit more than the largest parent."""
    for child in range(len(plan.elite)):
        fitter, other = plan.fitter[child], plan.other[child]
        takes_other_size = plan.crossover[child] == LARGEST and parents.units[other] > parents.units[fitter]
        frame, partner = (other, fitter) if takes_other_size else (fitter, other)
        _inherit(parents, frame, children, child)
        children.density[child], children.radius[child] = parents.density[fitter], parents.radius[fitter]
        if plan.crossover[child] != NO_CROSSOVER:
            cross(children, child, parents, partner, random)
        if plan.mutated[child]:
            mutate(children, child, rates, random)
        if not plan.elite[child]:
            repair_density(_matrices(children, child, children.units[child])[1], children.density[child], random)


def cross(children: Reservoirs, child: int, parents: Reservoirs, partner: int, random: Random) -> None:
    """The child is a copy of one parent. Blend in the other where their matrices overlap."""
    overlap = min(children.units[child], parents.units[partner])
    own, theirs = _matrices(children, child, overlap), _matrices(parents, partner, overlap)
    for part in range(3):
        _blend(own[part], theirs[part], part == 1, random)


def mutate(genomes: Reservoirs, genome: int, rates: Rates, random: Random) -> None:
    units = genomes.units[genome]
    w_in, w, w_out = _matrices(genomes, genome, units)
    _mutate_dense(w_in, 1.0, WEIGHT_BOUND, rates, random)
    _mutate_links(w, rates, random)
    _mutate_dense(w_out, _root_mean_square(w_out), READOUT_BOUND, rates, random)
    if random.random() < rates.p_radius:
        genomes.radius[genome] = _nudge_or_redraw(genomes.radius[genome], 0.1, RADIUS_RANGE, random)
    if random.random() < rates.p_density:
        genomes.density[genome] = _nudge_or_redraw(genomes.density[genome], 0.15, DENSITY_RANGE, random)
    if random.random() < rates.p_add_unit and units < rates.max_units:
        for index in range(w_in.shape[1]):
            genomes.w_in[genome, units, index] = _signed(random)
        genomes.units[genome] += 1
    if random.random() < rates.p_add_link:
        _add_links(_matrices(genomes, genome, genomes.units[genome])[1], 1, random)


def repair_density(w: Matrix, density: float, random: Random) -> None:
    """Remove or add random links until their share is the genome's density."""
    links, wanted = _link_count(w), density * w.size
    if len(w) == 1:
        return
    if links <= wanted:
        _add_links(w, int(wanted) - links, random)
    elif int(wanted + 0.5) > 0:
        for place in _random_places(w, True, links - int(wanted + 0.5), random):
            w[place // len(w), place % len(w)] = 0.0


def _matrices(genomes: Reservoirs, genome: int, units: int) -> tuple[Matrix, Matrix, Matrix]:
    inputs = genomes.w_in.shape[2]
    return (
        genomes.w_in[genome, :units, :inputs],
        genomes.w[genome, :units, :units],
        genomes.w_out[genome, :, : inputs + units],
    )


def _inherit(parents: Reservoirs, parent: int, children: Reservoirs, child: int) -> None:
    units = children.units[child] = parents.units[parent]
    sources, copies = _matrices(parents, parent, units), _matrices(children, child, units)
    for part in range(3):
        for place in np.ndindex(sources[part].shape):
            copies[part][place] = sources[part][place]


def _blend(own: Matrix, theirs: Matrix, sparse: bool, random: Random) -> None:
    for place in np.ndindex(own.shape):
        if sparse and (own[place] == 0.0 or theirs[place] == 0.0):
            own[place] += theirs[place]  # a link in only one parent is always inherited
            continue
        chance = random.random()
        if chance < 0.5:
            own[place] = (own[place] + theirs[place]) / 2
        elif chance < 0.75:
            own[place] = theirs[place]


def _mutate_dense(weights: Matrix, fresh_scale: float, bound: float, rates: Rates, random: Random) -> None:
    for place in np.ndindex(weights.shape):
        if random.random() < rates.p_weight:
            weights[place] = _moved(weights[place], rates.weight_power * _signed(random), bound, random)
        if random.random() < rates.p_replace:
            weights[place] = fresh_scale * _signed(random)


def _mutate_links(w: Matrix, rates: Rates, random: Random) -> None:
    """Each change takes the sign that brings the sum of all links towards zero."""
    total = _sum(w)
    for place in np.ndindex(w.shape):
        if w[place] == 0.0:
            continue
        others = total - w[place]
        if random.random() < rates.p_weight:
            w[place] = _moved(w[place], rates.weight_power * _balancing(total, random), WEIGHT_BOUND, random)
        if random.random() < rates.p_replace:
            w[place] = _balancing(others + w[place], random)
        total = others + w[place]


def _add_links(w: Matrix, count: int, random: Random) -> None:
    total = _sum(w)
    for place in _random_places(w, False, count, random):
        weight = w[place // len(w), place % len(w)] = _balancing(total, random)
        total += weight


def _random_places(w: Matrix, linked: bool, count: int, random: Random) -> Ints:
    """Flat indices of up to `count` links, or absent links, in random order."""
    places, found = np.empty(w.size, np.int64), 0
    for row, column in np.ndindex(w.shape):
        if (w[row, column] != 0.0) == linked:
            places[found] = row * len(w) + column
            found += 1
    for index in range(min(count, found)):
        chosen = index + int(random.random() * (found - index))
        places[index], places[chosen] = places[chosen], places[index]
    return places[: min(count, found)]


def _moved(weight: float, step: float, bound: float, random: Random) -> float:
    if abs(weight + step) <= bound:
        return weight + step
    return weight + random.random() * (math.copysign(bound, step) - weight)


def _nudge_or_redraw(value: float, reach: float, limits: tuple[float, float], random: Random) -> float:
    low, high = limits
    if random.random() < 0.5:
        return min(max(value + reach * _signed(random), low), high)
    return low + (high - low) * random.random()


def _signed(random: Random) -> float:
    return 2 * random.random() - 1


def _balancing(total: float, random: Random) -> float:
    return random.random() if total < 0.0 else -random.random()


# Loops, because NumPy's reductions take Numba several seconds to compile.


def _sum(w: Matrix) -> float:
    total = 0.0
    for place in np.ndindex(w.shape):
        total += w[place]
    return total


def _link_count(w: Matrix) -> int:
    links = 0
    for place in np.ndindex(w.shape):
        links += w[place] != 0.0
    return links


def _root_mean_square(weights: Matrix) -> float:
    total = 0.0
    for place in np.ndindex(weights.shape):
        total += weights[place] * weights[place]
    return math.sqrt(total / weights.size)
