"""ES-HyperNEAT in plain Python, in the manner of pureples: a tree of objects, and one CPPN call per point.

It is the baseline of `hyperneat_speed.py`, and what the tests compare the compiled search with. Settings are the
defaults of `es-hyperneat`, without biases or scaled sums.
"""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, field

FUNCTIONS = math.sin, lambda x: math.exp(-x * x), lambda x: math.tanh(x / 2), abs, lambda x: x
WEIGHT_OUTPUT, FIRST_HIDDEN = 24, 100_000
DIVISION, VARIANCE, BAND, THRESHOLD, MAX_WEIGHT = 0.5, 0.03, 0.3, 0.2, 3.0


def cppn_of(genes):
    incoming = defaultdict(list)
    for _, _, source, target, _, depth, weight, enabled in genes:
        if enabled and (target == WEIGHT_OUTPUT or target >= FIRST_HIDDEN):
            incoming[depth, int(target)].append((int(source), weight))
    nodes = [(node, links) for (_, node), links in sorted(incoming.items())]

    def query(start, end):
        values = {3: start[0], 4: start[1], 5: end[0], 6: end[1], 7: 1.0}
        for node, links in nodes:
            total = 0.0
            for source, weight in links:
                total += weight * values.get(source, 0.0)
            values[node] = total if node == WEIGHT_OUTPUT else FUNCTIONS[node % 5](total)
        return max(-1.0, min(1.0, values.get(WEIGHT_OUTPUT, 0.0)))

    return query


@dataclass
class Cell:
    x: float
    y: float
    half_width: float
    level: int
    value: float = 0.0
    children: list = field(default_factory=list)

    def leaves(self):
        return [value for child in self.children for value in child.leaves()] or [self.value]

    def variance(self):
        values = self.leaves()
        mean = sum(values) / len(values)
        return sum((value - mean) ** 2 for value in values) / len(values)


def search(value_at, initial_depth, max_depth):
    """The free ends of one neuron's links, with their weights."""
    root, ends = Cell(0.0, 0.0, 1.0, 1), {}
    waiting = deque([root])
    while waiting:
        parent = waiting.popleft()
        half = parent.half_width / 2
        points = [(parent.x + dx, parent.y + dy) for dx in (-half, half) for dy in (-half, half)]
        parent.children = [Cell(*point, half, parent.level + 1, value_at(point)) for point in points]
        if parent.level < initial_depth or (parent.level < max_depth and parent.variance() > DIVISION):
            waiting.extend(parent.children)

    def prune(parent):
        for cell in parent.children:
            if cell.variance() > VARIANCE:
                prune(cell)
            elif abs(cell.value) > THRESHOLD:
                x, y, step = cell.x, cell.y, parent.half_width
                around = (x - step, y), (x + step, y), (x, y - step), (x, y + step)
                left, right, below, above = (abs(value_at(point) - cell.value) for point in around)
                if max(min(left, right), min(below, above)) > BAND:
                    ends[x, y] = math.copysign(MAX_WEIGHT * (abs(cell.value) - THRESHOLD) / (1 - THRESHOLD), cell.value)

    prune(root)
    return ends


class Network:
    """Inputs and outputs are named by their numbers, and hidden neurons by their positions."""

    def __init__(self, genes, inputs, outputs, initial_depth=2, max_depth=3, iterations=1):
        query, incoming, rounds = cppn_of(genes), defaultdict(dict), []
        waiting = dict(enumerate(inputs))
        for _ in range(iterations + 1):
            known = set(incoming)
            for name, start in waiting.items():
                for end, weight in search(lambda point: query(start, point), initial_depth, max_depth).items():  # noqa: B023
                    incoming[end][name] = weight
            waiting = {point: point for point in incoming if point not in known}
            rounds.append(list(waiting))
        self.outputs = list(range(len(inputs), len(inputs) + len(outputs)))
        for name, end in zip(self.outputs, outputs, strict=True):
            starts = search(lambda point: query(point, end), initial_depth, max_depth)  # noqa: B023
            incoming[name] = {start: weight for start, weight in starts.items() if start in incoming}
        useful, unvisited = set(self.outputs), list(self.outputs)
        while unvisited:
            for source in incoming[unvisited.pop()].keys() - useful:
                useful.add(source)
                unvisited.append(source)
        self.layers = [
            [(name, list(incoming[name].items())) for name in layer if name in useful]
            for layer in [*rounds, self.outputs]
        ]
        self.values = dict.fromkeys(useful, 0.0)

    def activate(self, inputs):
        values = self.values
        values.update(enumerate(inputs))
        for layer in self.layers:
            updated = {}
            for name, links in layer:
                total = 0.0
                for source, weight in links:
                    total += weight * values[source]
                updated[name] = math.tanh(total)
            values.update(updated)
        return [values[name] for name in self.outputs]
