"""`near` beside ReservoirPy: the error after a search of equal wall time, and the time to fit and run one network."""

import argparse
import time
import warnings

import hyperopt
import numpy as np
from hyperopt import hp
from reservoirpy.nodes import Reservoir, Ridge
from scipy.linalg import LinAlgWarning

from nearglue.agents import Forecaster
from nearglue.agents.series import members
from nearglue.agents.series.rehearsal import Rehearsal
from nearglue.blas import one_blas_thread
from nearglue.environments.series import WASHOUT, lorenz, mackey_glass, mso

SPACE = {
    "units": hp.choice("units", [50, 100, 200, 400]),
    "sr": hp.uniform("sr", 0.3, 1.4),
    "lr": hp.uniform("lr", 0.1, 1.0),
    "input_scaling": hp.loguniform("input_scaling", np.log(1e-4), np.log(3)),
    "bias": hp.loguniform("bias", np.log(1e-3), np.log(1)),
    "ridge": hp.loguniform("ridge", np.log(1e-14), np.log(1e-3)),
}


def their_forecast(past, horizon, units, ridge, bias, seed, **options):
    """Nodes are called directly, which is faster than through a Model."""
    centre, scale = past.mean(), past.std()
    values, biases = ((past - centre) / scale)[:, None], bias * np.random.default_rng(seed).uniform(-1, 1, units)
    reservoir = Reservoir(units, bias=biases, input_connectivity=1.0, seed=seed, **options)
    states = reservoir.run(values)
    readout, state, forecast = Ridge(ridge).fit(states[:-1], values[1:], warmup=WASHOUT), states[-1], []
    for _ in range(horizon):
        forecast.append(readout.step(state))
        state = reservoir.step(forecast[-1])
    return centre + scale * np.concatenate(forecast)


def their_search(past, horizon, seconds, seed):
    """Each trial forecasts the end of the training part."""
    held = min(horizon, len(past) // 4)

    def loss(point):
        try:
            misses = their_forecast(past[:-held], held, seed=seed, **point) - past[-held:]
        except np.linalg.LinAlgError:
            return 1e3
        return float(np.nan_to_num(np.log(np.sqrt(np.mean(misses**2))), nan=1e3, posinf=1e3))

    random = np.random.default_rng(seed)
    best = hyperopt.fmin(loss, SPACE, hyperopt.tpe.suggest, 10**6, timeout=seconds, rstate=random, verbose=False)
    return their_forecast(past, horizon, seed=seed, **hyperopt.space_eval(SPACE, best))


def accuracy(seeds, factors):
    print(
        "| Median NRMSE | Seconds | near |", " | ".join(f"ReservoirPy, {factor} x the time" for factor in factors), "|"
    )
    print("|---" + "|--:" * (2 + len(factors)) + "|")
    for make in mackey_glass, lorenz, mso:
        task, rows = make(), []
        past, horizon = task.training[:, 0], task.validation
        for seed in range(seeds):
            began = time.perf_counter()
            ours = Forecaster(seed=seed, horizon=horizon).fit(past).predict(horizon)
            seconds = time.perf_counter() - began
            forecasts = [ours, *(their_search(past, horizon, factor * seconds, seed) for factor in factors)]
            rows.append([seconds, *(np.nan_to_num(task.nrmse(one[:, None]), nan=np.inf) for one in forecasts)])
        print(f"| {make.__name__} |", " | ".join(f"{x:.2g}" for x in np.median(rows, axis=0)), "|", flush=True)


def our_network(past, units):
    """What the search does for its champion: draw a reservoir, fit it and run it free."""
    with one_blas_thread():
        view, drawn = members.View(past, [], Rehearsal(past, 300)), np.random.default_rng(0).uniform(-1, 1, (units, 5))
        fitted = members.Reservoir(view, False, drawn).fitted(np.array([-1, -1, -0.5, 0, 0, 1, -20]), units)
        return members.run_member(fitted, 300)


def speed(repeats=5):
    past, options = mackey_glass().training[:, 0], {"ridge": 1e-7, "bias": 0.5, "seed": 0, "sr": 0.9, "lr": 0.5}
    print(
        "\n| Units | near, ms | ReservoirPy, ms | With two links a unit, ms | Ratio to the faster |\n"
        + "|--:" * 5
        + "|"
    )
    for units in 100, 500, 2000:
        jobs = [
            lambda units=units: our_network(past, units),
            lambda units=units: their_forecast(past, 300, units, **options),
            lambda units=units: their_forecast(past, 300, units, rc_connectivity=2 / units, **options),
        ]
        best = np.min([[timed(job) for job in jobs] for _ in range(repeats)], axis=0)
        print(f"| {units} |", " | ".join(f"{1000 * x:.1f}" for x in best), f"| {best[1:].min() / best[0]:.1f} |")


def timed(job):
    began = time.perf_counter()
    job()
    return time.perf_counter() - began


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10, help="0 measures speed alone")
    parser.add_argument("--factors", type=float, nargs="+", default=[1], help="multiples of near's time for the peer")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", LinAlgWarning)  # the peer's, at small ridges
    Forecaster().fit(np.sin(np.arange(100.0)) ** 3)  # compiling is not counted
    if arguments.seeds:
        accuracy(arguments.seeds, arguments.factors)
    speed()
