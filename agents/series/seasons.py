"""Finds a series' seasons, and takes them out and puts them back."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearglue.arrays import Floats, Ints

_FADING = 2.0  # the oldest value counts e**-_FADING times as much as the newest
_MOST_CYCLES = 200
_LONGEST_TRIED, _MOST_SEARCHED = 400, 5000
_SHRINKING = 0.7  # a harmonic loses this many times its share of noise
_LOW_HARMONICS = 6


class Season(NamedTuple):
    """`profile` has the effects at even steps through a cycle. Time 0 is the first step of the forecast."""

    period: float
    profile: Floats
    relative: bool

    def effects(self, times: Ints) -> Floats:
        phases = np.arange(len(self.profile)) * self.period / len(self.profile)
        return np.interp(times, phases, self.profile, period=self.period)

    def removed(self, values: Floats, times: Ints) -> Floats:
        return values / (1 + self.effects(times)) if self.relative else values - self.effects(times)

    def added(self, values: Floats, times: Ints) -> Floats:
        return values * (1 + self.effects(times)) if self.relative else values + self.effects(times)


def with_seasons(seasons: Sequence[Season], values: Floats, times: Ints) -> Floats:
    for season in reversed(seasons):
        values = season.added(values, times)
    return values


def take_out_seasons(values: Floats, periods: Sequence[float]) -> tuple[list[Season], Floats]:
    """The seasons that the values show, and what is left. Without `periods`, look for one."""
    seasons, times = [], np.arange(-len(values), 0)
    for period in sorted(periods) or _likeliest_period(values[-_MOST_SEARCHED:]):
        if 2 <= period <= len(values) / 2 and (season := _measured(values[-int(_MOST_CYCLES * period) :], period)):
            seasons.append(season)
            values = season.removed(values, times)
    return seasons, values


def _measured(values: Floats, period: float) -> Season | None:
    trend, times = _trend(values, period), np.arange(-len(values), 0)
    if np.abs(values - trend).max() <= 1e-11 * np.abs(values).max():
        return None
    season = Season(period, _profile(values - trend, period), relative=False)
    if values.min() > 0 and trend.min() > 0:
        relative = Season(period, _profile(values / trend - 1, period), relative=True)
        additive_miss, relative_miss = (np.abs(one.added(trend, times) - values).sum() for one in (season, relative))
        if relative_miss < 1.1 * additive_miss and relative.profile.min() > -0.9:
            season = relative
    return season if season.profile.any() else None


def _trend(values: Floats, period: float) -> Floats:
    """The mean over one cycle around each time, continued straight at both ends."""
    count, half = len(values), math.ceil(period / 2 - 0.5)
    edges, level = np.arange(count + 1) - 0.5, values.mean()
    area, middles = np.append(0, np.cumsum(values - level)), np.arange(half, count - half)
    inner = (
        level + (np.interp(middles + period / 2, edges, area) - np.interp(middles - period / 2, edges, area)) / period
    )
    span, steps = min(half, len(inner) - 1), np.arange(1, half + 1)
    before = inner[0] - (inner[span] - inner[0]) / span * steps[::-1]
    return np.concatenate([before, inner, inner[-1] + (inner[-1] - inner[-1 - span]) / span * steps])


def _phases(count: int, period: float) -> Ints:
    bins = int(period)
    return np.rint(np.arange(-count, 0) % period * (bins / period)).astype(np.int64) % bins


def _profile(effects: Floats, period: float) -> Floats:
    """The mean by phase. Each of its harmonics is shrunk by the noise that is found around its frequency."""
    count, bins, phases = len(effects), int(period), _phases(len(effects), period)
    weights = np.exp(np.linspace(-_FADING, 0, count))
    totals = np.bincount(phases, weights, bins)
    means = np.bincount(phases, weights * effects, bins) / totals
    variance_share = float((np.bincount(phases, weights**2, bins) / totals**2).mean())

    harmonics = np.fft.rfft(means)
    power = np.abs(np.fft.rfft(effects - means[phases])) ** 2 / (count - bins)
    nearest = np.rint(np.fft.rfftfreq(count) * period).astype(np.int64).clip(max=len(harmonics) - 1)
    noise = np.bincount(nearest, power, len(harmonics)) / np.bincount(nearest, minlength=len(harmonics)).clip(min=1)
    signal = np.abs(harmonics[1:]) ** 2
    expected = np.maximum(bins * variance_share * _pooled(noise[1:]), 1e-20 * signal.max() + 1e-300)
    harmonics *= np.append(0, _kept_shares(signal / expected))
    return np.fft.irfft(harmonics, bins)


def _kept_shares(strength: Floats) -> Floats:
    """Noise alone gives harmonics a strength of about 1. They must stand above that, together or singly."""
    chance = math.log(len(strength))
    if strength.mean() < 1 + 1.5 / math.sqrt(len(strength)) and strength.max() < 3 + chance:
        return np.zeros(len(strength))
    own, pooled = 1 - _SHRINKING / strength.clip(min=_SHRINKING), 1 - 1.5 / _pooled(strength).clip(min=1.5)
    shares: Floats = np.where((np.arange(len(strength)) < _LOW_HARMONICS) | (strength > 5 + chance), own, pooled)
    return shares


def _pooled(by_harmonic: Floats) -> Floats:
    """A long season has many high harmonics and few cycles, so each is judged together with its neighbours."""
    numbers, sums = np.arange(len(by_harmonic)), np.append(0, np.cumsum(by_harmonic[::-1]))[::-1]
    reach = np.where(numbers < _LOW_HARMONICS, 0, numbers // 3)
    first, last = numbers - reach, np.minimum(numbers + reach + 1, len(numbers))
    means: Floats = (sums[first] - sums[last]) / (last - first)
    return means


def _likeliest_period(values: Floats) -> list[float]:
    """The period whose means by phase explain most, for their number, of what the last value does not."""
    times = np.arange(len(values))
    level = values - np.polynomial.Polynomial.fit(times, values, 1)(times)
    if level.std() <= 1e-11 * np.abs(values).max():
        return []
    news = level[1:] - np.clip(level[1:] @ level[:-1] / (level @ level), 0, 1) * level[:-1]
    news -= news.mean()
    count, total = len(news), float(news @ news)
    periods: list[float] = [*range(2, min(len(values) // 2, _LONGEST_TRIED) + 1)]
    peak = 16 * count / max(int(np.abs(np.fft.rfft(news, 16 * count)).argmax()), 1)
    periods += [peak] if 2 <= peak <= count / 3 else []

    def cost(period: float) -> float:
        phases, bins = _phases(count, period), int(period)
        explained = (np.bincount(phases, news) ** 2 / np.bincount(phases).clip(min=1)).sum()
        fit = (count - bins) * math.log(max(1 - explained / total, 1e-12))
        return fit + 2 * (bins - 1) + 2 * math.log(len(periods)) + (4 if period % 1 else 0)

    best = min(periods, key=cost)
    return [best] if cost(best) < 0 else []
