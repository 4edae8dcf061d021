"""Networks evaluated straight from their genomes, and learners driven without a task."""

import math
from collections import defaultdict

import numpy as np
from gymnasium import spaces

from nearglue import Policy, Rules, TaskSpec, registry

EVOLVING = ["near-ps", "near-td-l", "near-td-d", "neat", "neat-q", "hyperneat", "es-hyperneat"]
VALUE_LEARNERS = ["near-td-l", "near-td-d", "neat-q", "esn-td", "fourier", "tile-coding"]
LEARNERS = ["near", "near-ps", "neat", "hyperneat", "es-hyperneat", *VALUE_LEARNERS, "random"]
SERIES_LEARNERS = ["near", "near-ls", "near-mut", "esn-random"]
SERIES_TASKS = registry.names("task", within="nearglue.environments.series")


def plain_spec(inputs=2, actions=None, seed=0):
    """Inputs reach the network as they are."""
    rules = Rules(input_ranges=[(-1, 1)] * inputs)
    return TaskSpec(spaces.Box(-1, 1, (inputs,), np.float64), actions or spaces.Discrete(3), rules, seed)


def raw_outputs(count):
    """Actions that are the network's outputs as they are."""
    return spaces.Box(-np.inf, np.inf, (count,), np.float64)


def started(agent, spec=None, **settings):
    learner = registry.load("agent", agent)(**settings)
    learner.init(spec or plain_spec())
    return learner


def drifted(learner, generations):
    """Evolve under random fitness."""
    random = np.random.default_rng(0)
    for _ in range(generations):
        learner.tell(random.random(len(learner.ask())))
    return learner


def compiled_outputs(network, spec, inputs):
    policy = Policy(network, spec)
    return np.array([policy.act(row) for row in inputs])


def reservoir_outputs(genomes, genome, inputs):
    units = genomes.units[genome]
    w_in, w = genomes.w_in[genome, :units], genomes.w[genome, :units, :units]
    w_out = genomes.w_out[genome, :, : inputs.shape[1] + units]
    largest = np.abs(np.linalg.eigvals(w)).max()
    w = genomes.radius[genome] * w / (largest if largest >= 0.001 else 1)
    state, outputs = np.zeros(units), []
    for row in inputs:
        state = np.tanh(w_in @ row + w @ state)
        outputs.append(w_out @ np.concatenate([row, state]))
    return np.array(outputs)


def graph_outputs(genes, inputs, output_count):
    """One genome's output nodes, each in [0, 1]. A node without an enabled link into it stays at 0."""
    incoming, values, outputs = defaultdict(list), defaultdict(float), []
    for _, _, source, target, _, depth, weight, enabled in zip(*genes, strict=True):
        if enabled:
            incoming[depth, target].append((source, weight))
    for row in inputs:
        values.update(enumerate([*row, 1.0]))
        for (_, node), links in sorted(incoming.items()):
            values[node] = 1 / (1 + math.exp(-4.9 * sum(weight * values[source] for source, weight in links)))
        first = len(row) + 1
        outputs.append([values[node] if (1, node) in incoming else 0.5 for node in range(first, first + output_count)])
    return np.array(outputs)
