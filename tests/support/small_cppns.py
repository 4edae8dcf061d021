"""CPPNs written out link by link, and the networks that they build."""

import numpy as np

from nearglue.agents.hyperneat import rows
from nearglue.agents.hyperneat.cppn_genes import FIRST_HIDDEN

RULE_SETTINGS = {name: {"plasticity": name} for name in ("none", "hebb", "abc", "cppn", "history")}
RULE_SETTINGS["printed"] = {"plasticity": "history", "history_form": "printed"}
SINE, GAUSSIAN, SIGMOID, ABSOLUTE, IDENTITY = range(FIRST_HIDDEN, FIRST_HIDDEN + 5)
GROWING = {"p_add_unit": 0.5, "p_add_link": 0.8}


def genes(*links):
    """From (source, target, weight), for a CPPN with one layer of hidden nodes."""
    return [
        (0, number, source, target, 0.5 * (source >= FIRST_HIDDEN), 1 - 0.5 * (target >= FIRST_HIDDEN), weight, 1)
        for number, (source, target, weight) in enumerate(links)
    ]


def links_of(network):
    """The weight of each (source slot, target slot) of the first network."""
    row, found = network.weights[0], {}
    at = rows.first_bundle(row, len(network.input_ranges))
    for _ in range(int(row[rows.BUNDLES])):
        bundle = rows.bundle_at(row, at, network.kind != "substrate")
        counts = row[bundle.counts : bundle.sources].astype(int)
        targets = np.repeat(row[at + rows.FIRST_TARGET] + np.arange(len(counts)), counts)
        ends = zip(row[bundle.sources : bundle.weights], targets, strict=True)
        found |= dict(zip(ends, row[bundle.weights : bundle.targets], strict=True))
        at = bundle.end
    return found


class Strict(list):
    """Python would count a negative index from the end, where a kernel would stray."""

    def __getitem__(self, index):
        assert index >= 0
        return super().__getitem__(index)

    def __setitem__(self, index, value):
        assert index >= 0
        super().__setitem__(index, value)


def plain_outputs(network, inputs, output_count):
    """Runs the first network's `forward` as plain Python, where every index is checked."""
    input_count = len(network.input_ranges)
    memory = Strict([0.0] * network.checked_memory_size(input_count, output_count))
    forward, row, results = (
        network.policy_kind.build(input_count, output_count),
        Strict(network.weights[0].tolist()),
        [],
    )
    for values in inputs:
        results.append([0.0] * output_count)
        forward(row, list(map(float, values)), memory, results[-1], [0])
    return np.array(results)
