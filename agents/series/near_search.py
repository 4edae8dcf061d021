"""`near` on a series. Species of several forms evolve side by side; the outclassed stop, and the leader grows."""

import math
from typing import Any, NamedTuple

import numpy as np

from nearglue.agents.cma import Gaussian
from nearglue.agents.series.ensemble import Ensemble, swell
from nearglue.agents.series.free_running import WINDOW
from nearglue.agents.series.intervals import half_widths
from nearglue.agents.series.members import Form, Rehearsed, Reservoir, Smoothing, View
from nearglue.agents.series.rehearsal import Rehearsal
from nearglue.agents.series.seasons import take_out_seasons
from nearglue.agents.series.species import Species, Standing
from nearglue.arrays import Floats
from nearglue.seeds import Purpose, stream
from nearglue.series import Column, ColumnSearch, Trial

_MOST_UNITS = 256
_VALUES_PER_UNIT = 10
_OUTCLASSED = 3  # times the leader's error
_EXACT = 1e-12  # of the values' size: an error that is only rounding
_NEGLIGIBLE = 1e-18  # a weight in the ensemble

# The founders' genes, in the order that `chain` gives.
_CURVED = np.array([-1.0, -1.0, -0.5, 0.0, 0.0, 1.0, -20.0])
_STRAIGHT = np.array([-12.0, -12.0, -8.0, -3.0, 1.5, 3.0, -28.0])
_CAUTIOUS = np.array([-1.0, -3.0, -1.0, 0.0, 0.0, 1.0, -1.0])
_SPREADS = np.array([1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 4.0])


class Sizes(NamedTuple):
    """`near`'s settings; None leaves one to the search."""

    population: int | None
    initial_units: int | None
    max_units: int | None
    stagnation: int | None


class NearSearch(ColumnSearch):
    generations = 60

    def __init__(self, column: Column, sizes: Sizes) -> None:
        self._column, self._generation, self._count = column, 0, sizes.population or 8
        self._seasons, adjusted = take_out_seasons(column.values, column.rules.seasons)
        values = column.values[-WINDOW:]
        self._rehearsal = Rehearsal(values, column.rules.horizon)
        self._exact, self._deviation = _EXACT * float(np.abs(values).max()) + 1e-300, float(values.std()) or 1.0
        self._floor = 0.0 if values.min() == 0 and (values == 0).sum() > 1 else -math.inf

        most = _MOST_UNITS if sizes.max_units is None else sizes.max_units
        units = min(max(len(values) // 25, 4), 32, most) if sizes.initial_units is None else sizes.initial_units
        self._most_units = max(min(most, len(values) // _VALUES_PER_UNIT), units)
        drawn = stream(column.seed, Purpose.FOUNDING).uniform(-1, 1, (self._most_units, 5))
        raw, steady = View(values, [], self._rehearsal), View(adjusted[-WINDOW:], self._seasons, self._rehearsal)

        def smoother(drift: float, genes: list[float]) -> Species:
            gaussian = Gaussian.around(np.array(genes), np.full(len(genes), 1.5))
            return Species(
                Smoothing(steady, drift), gaussian, Standing(gaussian.mean, 0, 0), sizes.stagnation or 3, 1.0
            )

        def reservoir(view: View, changes: bool, genes: Floats) -> Species:
            form, handicap = Reservoir(view, changes, drawn), 1 + 3 / self._rehearsal.windows
            gaussian, standing = Gaussian.around(genes, _SPREADS), Standing(genes, units, units)
            return Species(form, gaussian, standing, sizes.stagnation or 4, handicap)

        self._species = [smoother(drift, [0.0]) for drift in (0.0, 0.5, 1.0)] + [smoother(0.0, [0.0, -1.0, 0.0])]
        # A reservoir's predictions are bounded, so it can continue a trend only by predicting changes.
        self._species += [reservoir(steady, changes, _CAUTIOUS) for changes in sorted({_trends(steady.values), True})]
        self._species += [reservoir(raw, _trends(raw.values), genes) for genes in (_CURVED, _STRAIGHT)]

    def warm_up(self) -> None:
        for species in self._species:
            species.form.rehearse(species.standing.genes, 0)

    def generation(self) -> Trial:
        self._generation += 1
        random = stream(self._column.seed, Purpose.BREEDING, self._generation)
        breeding = [species for species in self._species if species.standing.breeding]
        draws = [species.gaussian.draw(self._count, random) for species in breeding]
        networks = [
            (species.form, genes, species.standing.units)
            for species, own in zip(breeding, draws, strict=True)
            for genes in species.gaussian.points(own)
        ]
        heavy = len(self._column.values) * max(units for *_, units in networks) > 20_000  # or threads cost more
        results = list((self._column.each if heavy else map)(_rehearsed, networks))
        for index, species in enumerate(breeding):
            species.learn(draws[index], results[index * self._count : (index + 1) * self._count])
        leader = min(self._species, key=lambda species: species.best.error * species.handicap)
        for species in breeding:
            # A season is fitted to the rehearsed values too, so those who use it are no fair rivals for the rest.
            rivals = [one for one in self._species if species.form.view.seasons or not one.form.view.seasons]
            species.standing.breeding &= leader.best.error > self._exact
            self._review(species, min(one.best.error for one in rivals))
        self.converged = not any(species.standing.breeding for species in self._species)

        errors = np.array([result.error for result in results]) / self._deviation
        champion = self._rehearsal.error(self._blend()[1]) / self._deviation
        steps = len(results) * (len(leader.form.view.values) + self._rehearsal.times.size)
        return Trial(errors, champion, steps, {"species": len(breeding), "best_units": leader.standing.best_units})

    def champion(self) -> Ensemble:
        shares, predictions = self._blend()
        members = [
            species.form.fitted(species.standing.genes, species.standing.best_units)
            | {"weight": share, "seasonal": bool(species.form.view.seasons)}
            for species, share in shares
        ]
        rehearsal, count = self._rehearsal, min(len(self._column.values), WINDOW)
        errors = (predictions - rehearsal.truth) / swell(self._seasons, rehearsal.times - count)
        return Ensemble(members, self._seasons, half_widths(rehearsal, errors), self._floor)

    def state(self) -> dict[str, Any]:
        return {"generation": self._generation, "species": [species.state() for species in self._species]}

    def restore(self, state: dict[str, Any]) -> None:
        self._generation = state["generation"]
        for species, saved in zip(self._species, state["species"], strict=True):
            species.restore(saved)
        self.converged = not any(species.standing.breeding for species in self._species)

    def _review(self, species: Species, leading: float) -> None:
        standing, best = species.standing, species.best
        if best.error > _OUTCLASSED * leading and standing.stale > 1:
            standing.breeding = False
        elif standing.stale >= species.patience:
            noiseless = 1e-9 < best.error / self._deviation < 0.02  # then a growth that failed was only unlucky
            paid_off = (noiseless or best.cost < 0.9 * standing.before_growth) and best.error < 1.5 * leading
            if isinstance(species.form, Reservoir) and standing.units < self._most_units and paid_off:
                species.grow(min(max(2 * standing.units, 4), self._most_units))
            else:
                standing.breeding = False

    def _blend(self) -> tuple[list[tuple[Species, float]], Floats]:
        """The weights, and the rehearsal of the whole. The more windows there are, the more a lower error counts."""
        if exact := next((species for species in self._species if species.best.error <= self._exact), None):
            return [(exact, 1.0)], exact.best.predictions
        errors = np.array([species.best.error * species.handicap for species in self._species])
        behind = np.log(errors / errors.min())
        weights = np.exp(-behind * (math.sqrt(self._rehearsal.windows) + behind))
        pairs = zip(self._species, (weights / weights.sum()).tolist(), strict=True)
        shares = sorted(
            ((species, share) for species, share in pairs if share > _NEGLIGIBLE), key=lambda pair: -pair[1]
        )
        return shares, np.sum([share * species.best.predictions for species, share in shares], axis=0)


def _trends(values: Floats) -> bool:
    """Does a straight line explain half of the variance?"""
    times, swings = np.linspace(-1, 1, len(values)), values - values.mean()
    return bool(abs(times @ swings) > 0.7 * np.linalg.norm(times) * np.linalg.norm(swings))


def _rehearsed(network: tuple[Form, Floats, int]) -> Rehearsed:
    form, genes, units = network
    return form.rehearse(genes, units)
