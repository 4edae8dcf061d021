"""Substrate networks as policy kinds, one for each rule.

A plastic network copies its weights into its memory on an episode's first step, and changes them there. So it is
plastic wherever it runs, and starts each episode afresh. With `Population.learning` they are copied back as well.
"""

import math

import numpy as np

from nearglue.agents.hyperneat.cppn_code import BLOCK
from nearglue.agents.hyperneat.row_check import checked_memory_size
from nearglue.agents.hyperneat.rows import (
    BUNDLES,
    FIRST_TARGET,
    GAIN,
    HEADER,
    IS_LAST,
    LIMIT,
    LINK_COUNT,
    OUTPUTS,
    PARAMETER_COUNT,
    RATE,
    SLOTS,
    STEPS,
    TARGET_COUNT,
    VALUES,
    Bundle,
    Places,
    bundle_at,
    first_bundle,
    memory_places,
)
from nearglue.agents.hyperneat.rules import RULES, Block, Rule
from nearglue.arrays import Floats
from nearglue.maths import Rows, draw, largest, multiply_add, where
from nearglue.population import Feedback, Forward, LearningCode, LearningRule, PolicyKind, Wiring, numbered


def _add_links(row: Rows, at: int, bundle: Bundle, weights: Rows, weights_at: int, memory: Rows, sums: int) -> None:
    link, first, gain = 0, sums + int(row[at + FIRST_TARGET]), row[at + GAIN]
    for target in range(int(row[at + TARGET_COUNT])):
        total, stop = 0.0, link + int(row[bundle.counts + target])
        while link < stop:
            total = multiply_add(weights[weights_at + link], memory[VALUES + int(row[bundle.sources + link])], total)
            link += 1
        memory[first + target] = multiply_add(gain, total, memory[first + target])


def _build(rule: Rule, input_count: int, output_count: int) -> Forward:
    plastic, adapt, remember = rule.plastic, rule.adapt, rule.remember
    biases = HEADER + output_count - input_count

    def activate(row: Rows, memory: Rows, places: Places) -> None:
        at, weights_at, fresh = first_bundle(row, input_count), places.weights, memory[STEPS] == 0.0
        some_are_fresh = largest(where(fresh, 1.0, 0.0))
        for _ in range(int(row[BUNDLES])):
            bundle, links = bundle_at(row, at, plastic), int(row[at + LINK_COUNT])
            if plastic:
                for link in range(links * some_are_fresh):
                    memory[weights_at + link] = where(fresh, row[bundle.weights + link], memory[weights_at + link])
                _add_links(row, at, bundle, memory, weights_at, memory, places.sums)
            else:
                _add_links(row, at, bundle, row, bundle.weights, memory, places.sums)
            if row[at + IS_LAST]:
                first = int(row[at + FIRST_TARGET])
                for slot in range(first, first + int(row[at + TARGET_COUNT])):
                    memory[VALUES + slot] = math.tanh(memory[places.sums + slot])
            at, weights_at = bundle.end, weights_at + links

    def adapt_all(row: Rows, memory: Rows, places: Places) -> None:
        at, weights_at = first_bundle(row, input_count), places.weights
        memory[STEPS] += 1.0
        remember(row, memory, places)
        for _ in range(int(row[BUNDLES])):
            bundle, links, count = bundle_at(row, at, True), int(row[at + LINK_COUNT]), int(row[at + PARAMETER_COUNT])
            for link in range(0, links, BLOCK):
                block = Block(
                    min(BLOCK, links - link), weights_at + link, bundle.sources + link, bundle.targets + link,
                    bundle.parameters + count * link, count, bundle.program, bundle.parameters, row[LIMIT], row[RATE],
                )  # fmt: skip
                adapt(row, memory, places, block)
            at, weights_at = bundle.end, weights_at + links

    def forward(weights: Rows, inputs: Rows, memory: Rows, outputs: Rows, stream: Rows) -> None:
        places = memory_places(weights, input_count)
        for slot in range(input_count):
            memory[VALUES + slot] = inputs[slot]
        for slot in range(input_count, int(weights[SLOTS])):
            memory[places.sums + slot] = weights[biases + slot]
        for output in range(output_count):
            if weights[HEADER + output] < 0.0:
                memory[places.sums + input_count + output] += weights[HEADER + output] * (2.0 * draw(stream) - 1.0)
        activate(weights, memory, places)
        for output in range(output_count):  # options are ranked by their sums, which cannot saturate into a tie
            outputs[output] = memory[(VALUES if weights[HEADER + output] > 0.0 else places.sums) + input_count + output]
        if plastic:
            adapt_all(weights, memory, places)

    return forward


def _build_keeping(plastic: bool, input_count: int, output_count: int) -> LearningCode:
    def explore(constants: Rows, outputs: Rows, preferences: Rows, stream: Rows) -> None:
        for output in range(output_count):
            preferences[output] = outputs[output]

    def update(constants: Rows, weights: Rows, inputs: Rows, memory: Rows, outputs: Rows, feedback: Feedback) -> None:
        """A terminal state changes nothing, since not every caller has its observation."""
        at, weights_at = first_bundle(weights, input_count), memory_places(weights, input_count).weights
        for _ in range(int(weights[BUNDLES]) if plastic and feedback.continues else 0):
            bundle, links = bundle_at(weights, at, True), int(weights[at + LINK_COUNT])
            for link in range(links):
                weights[bundle.weights + link] = memory[weights_at + link]
            at, weights_at = bundle.end, weights_at + links

    return LearningCode(explore, update)


def _kind(rule: Rule) -> PolicyKind:
    def memory_size(weights: Floats, inputs: int, outputs: int) -> int:
        return checked_memory_size(rule, weights, inputs, outputs)

    def deployed(row: Floats, inputs: int) -> Floats:
        at = first_bundle(row, inputs)
        for _ in range(int(row[BUNDLES])):
            at = bundle_at(row, at, rule.plastic).end
        quiet = row[:at].copy()
        modes = quiet[HEADER : HEADER + int(row[OUTPUTS])]
        modes[modes < 0] = 0.0
        return quiet

    def wiring(row: Floats, inputs: int, outputs: int) -> Wiring:
        at, links = first_bundle(row, inputs), [np.zeros((0, 3))]
        for _ in range(int(row[BUNDLES])):
            bundle = bundle_at(row, at, rule.plastic)
            counts, sources, weights = map(row.__getitem__, map(slice, bundle[:3], bundle[1:4]))
            targets = row[at + FIRST_TARGET] + np.repeat(np.arange(len(counts)), counts.astype(int))
            links.append(np.column_stack([sources, targets, weights]))
            at = bundle.end
        return Wiring.by_slots(numbered("input", inputs), outputs, int(row[SLOTS]), np.concatenate(links))

    keeping = LearningRule(lambda inputs, outputs: _build_keeping(rule.plastic, inputs, outputs), memory_size, 0)
    return PolicyKind(
        lambda inputs, outputs: _build(rule, inputs, outputs), memory_size, deployed, keeping, wiring=wiring
    )


STATIC, HEBB, ABC, ITERATED, HISTORY, PRINTED_HISTORY = (
    _kind(RULES[name]) for name in ("none", "hebb", "abc", "cppn", "history", "printed history")
)
