"""The speed of substrate networks, on one core and by CPU time.

python benchmarks/hyperneat_speed.py full-size [--rules none hebb ...]
python benchmarks/hyperneat_speed.py rules
python benchmarks/hyperneat_speed.py es
"""

import argparse
import resource
import time
from dataclasses import replace

import numpy as np
from gymnasium import spaces
from plain_es_hyperneat import Network

from nearglue import Population, TaskSpec
from nearglue.agents import EsHyperNeat, HyperNeat
from nearglue.agents.hyperneat import rows
from nearglue.agents.hyperneat.cppn_code import BIAS, INPUT_COUNT
from nearglue.agents.hyperneat.cppn_genes import FIRST_HIDDEN, checked_genes, cppns
from nearglue.agents.hyperneat.expression import Expression
from nearglue.agents.hyperneat.rules import RULES
from nearglue.agents.hyperneat.substrate import Substrate
from nearglue.agents.hyperneat.wiring import FIRST_PATTERN, wire
from nearglue.engine.actor import Actor
from nearglue.packing import Packer

RULE_NAMES = "none", "hebb", "abc", "cppn", "history"
CONTROLS = spaces.Box(-1, 1, (4,))
LANE = np.zeros(1, np.int64)


def ten_node_cppn(output_stop, seed, steepness=1.0):
    """Two hidden nodes of each function, each fed by three random inputs. Each output has all ten, and a bias."""
    random, links = np.random.default_rng(seed), []
    for node in range(FIRST_HIDDEN, FIRST_HIDDEN + 10):
        links += [
            (source, node, 0, 0.5, random.normal(0, steepness))
            for source in random.choice(INPUT_COUNT, 3, replace=False)
        ]
        links += [(node, output, 0.5, 1, random.normal(0, 0.3)) for output in range(INPUT_COUNT, output_stop)]
    links += [(BIAS, output, 0, 1, random.normal()) for output in range(INPUT_COUNT, output_stop)]
    return [(0, number, *link, 1) for number, link in enumerate(links)]


def full_size_substrate():
    """Three hidden sheets as large as the camera's, each with fields of 5 by 5 in the one before."""
    layers, field = ["camera", "first", "second", "third"], (4 / 599, 4 / 299)
    sheets = [{"name": name, "shape": (300, 600)} for name in layers]
    links = [{"source": layers[n], "target": layers[n + 1], "radius": field} for n in range(3)]
    links += [{"source": source, "target": "controls"} for source in ("third", "status")]
    status, controls = {"name": "status", "shape": (1, 9)}, {"name": "controls", "shape": (1, 4)}
    return Substrate(inputs=[sheets[0], status], hidden=sheets[1:], outputs=[controls], links=links)


def started(network, observations, exact):
    actor = Actor(Packer(observations), Packer(CONTROLS))
    actor.load(network, 1, exact)
    actor.begin(LANE, LANE, np.zeros(1, np.uint32))
    return actor


def seconds_per_frame(actor, frames):
    """The median over frames, after the first few have compiled the code and filled the history."""
    times = []
    for frame in frames:
        began = time.process_time()
        actor.act(LANE, frame[None], None)
        times.append(time.process_time() - began)
    return float(np.median(times[5:]))


def full_size(rules):
    """Rows are built directly, since a plastic one is too long for a population that has to fit in a message."""
    inputs, observations = 180_009, spaces.Box(-1, 1, (180_009,))
    frames, began = np.random.default_rng(0).uniform(-1, 1, (12, inputs)), time.process_time()
    wiring = wire(full_size_substrate(), inputs, 4)
    output_stop, wiring_seconds = int(wiring.groups[:, -1].max()) + 1, time.process_time() - began
    (cppn,) = cppns(checked_genes(np.array(ten_node_cppn(output_stop, 0)), output_stop), output_stop)
    print(
        "| Rule | Links | Build, s | Peak so far, GB | Frames a second, float32 | float64 |\n|---|---|---|---|---|---|"
    )
    for name in rules:
        began, rule = time.process_time(), RULES[name]
        row = Expression(inputs, np.ones(4, np.bool_), rule, 0.2, 3.0, 0.001, 5, True, 3.0).row(cppn, wiring)
        seconds = wiring_seconds + time.process_time() - began
        network = Population(rule.kind, row[None], np.tile([-1.0, 1.0], (inputs, 1)))
        rates = [1 / seconds_per_frame(started(network, observations, exact), frames) for exact in (False, True)]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        print(f"| `{name}` | {row[rows.LINKS]:,.0f} | {seconds:.1f} | {peak:.1f} | {rates[0]:.1f} | {rates[1]:.1f} |")
        del row, network


def rule_costs():
    """A camera of 64 by 32 with fields of 5 by 5, under ten CPPNs. The rules take turns, so that noise hits all."""
    sheets = [{"name": name, "shape": (32, 64)} for name in ("camera", "hidden")]
    links = [
        {"source": "camera", "target": "hidden", "radius": (4 / 63, 4 / 31)},
        {"source": "hidden", "target": "out"},
    ]
    substrate = {"inputs": sheets[:1], "hidden": sheets[1:], "outputs": [{"name": "out", "shape": (1, 4)}]}
    spec, frames = TaskSpec(spaces.Box(-1, 1, (2048,)), CONTROLS), np.random.default_rng(0).uniform(-1, 1, (30, 2048))
    seconds, link_count = np.zeros((len(RULE_NAMES), 2)), 0
    for seed in range(10):
        settings = {"substrate": substrate | {"links": links}, "founders": ten_node_cppn(FIRST_PATTERN + 4, seed)}
        for number, name in enumerate(RULE_NAMES):
            learner = HyperNeat(population=1, plasticity=name, plasticity_rate=0.001, **settings)
            learner.init(spec)
            for exact in (False, True):
                actor = started(learner.ask(), spec.observation_space, exact)
                seconds[number, int(exact)] += seconds_per_frame(actor, frames)
        link_count += learner.ask().weights[0, rows.LINKS]
    print("| Rule | ns a link and frame, float32 | float64 |\n|---|---|---|")
    for name, (single, double) in zip(RULE_NAMES, seconds / link_count * 1e9, strict=True):
        print(f"| `{name}` | {single:.1f} | {double:.1f} |")
    print("| `history` / `cppn` | {:.0%} | {:.0%} |".format(*seconds[-1] / seconds[-2]))


def es_speed(networks=50, steps=100):
    """Each CPPN becomes a network, which then makes `steps` steps in float64. The best of three turns counts.

    The CPPNs are steep, since smooth ones give networks with hardly a link.
    """
    inputs, outputs = [(x, -1.0) for x in np.linspace(-1, 1, 8).tolist()], [(x, 1.0) for x in (-1.0, -0.3, 0.3, 1.0)]
    substrate = {"inputs": [{"name": "in", "points": inputs}], "outputs": [{"name": "out", "points": outputs}]}
    genomes = [np.array(ten_node_cppn(FIRST_PATTERN + 1, seed, 4.0)) + np.eye(8)[0] * seed for seed in range(networks)]
    spec, lanes = TaskSpec(spaces.Box(-1, 1, (8,)), CONTROLS), np.arange(networks)
    frames = np.random.default_rng(0).uniform(-1, 1, (steps, 8))
    plain_genomes, plain_frames = [genome.tolist() for genome in genomes], frames.tolist()
    print("| Depths | Links a network | Plain Python, ms | Compiled, ms | Ratio |\n|---|---|---|---|---|")
    for initial, deepest in (2, 3), (3, 4):
        learner = EsHyperNeat(population=networks, substrate=substrate, founders=np.concatenate(genomes).tolist())
        learner = replace(learner, initial_depth=initial, max_depth=deepest, biases=False, scaled_sums=False)
        plain, compiled = [], []
        for _ in range(3):
            learner.init(spec)
            began = time.process_time()
            for genes in plain_genomes:
                network = Network(genes, inputs, outputs, initial, deepest)
                for frame in plain_frames:
                    network.activate(frame)
            middle, actor = time.process_time(), Actor(spec.observations, spec.actions)
            actor.load(learner.ask(), networks, exact=True)
            actor.begin(lanes, lanes, np.zeros(networks, np.uint32))
            for frame in frames:
                actor.act(lanes, np.broadcast_to(frame, (networks, 8)), None)
            plain.append((middle - began) / networks * 1e3)
            compiled.append((time.process_time() - middle) / networks * 1e3)
        links, ratio = learner.ask().weights[:, rows.LINKS].mean(), min(plain) / min(compiled)
        print(f"| {initial} to {deepest} | {links:.0f} | {min(plain):.1f} | {min(compiled):.2f} | {ratio:.0f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["full-size", "rules", "es"])
    parser.add_argument("--rules", nargs="+", choices=RULE_NAMES, default=RULE_NAMES)
    options = parser.parse_args()
    {"full-size": lambda: full_size(options.rules), "rules": rule_costs, "es": es_speed}[options.part]()
