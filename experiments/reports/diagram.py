"""The geometry of a network's picture: sensors on the left, hidden units in a ring, and outputs on the right."""

from typing import NamedTuple

import numpy as np

from nearglue.population import Wiring

MOST_LINKS, _MOST_LABELS, _MOST_NODES = 300, 26, 2000
_CENTRE, _RADIUS = np.array([280.0, 170.0]), 125


class Node(NamedTuple):
    x: float
    y: float
    radius: float
    role: str
    label: str


class Link(NamedTuple):
    """`path` is in SVG's notation. `strength` is from 0 to 1."""

    path: str
    strength: float
    positive: bool


class Diagram(NamedTuple):
    nodes: list[Node]
    links: list[Link]
    hidden: int
    link_count: int


def diagram(wiring: Wiring, outputs: int) -> Diagram | None:
    sensors, hidden = len(wiring.sensors), wiring.hidden
    if sensors + hidden + outputs > _MOST_NODES:
        return None
    angles = 2 * np.pi * np.arange(hidden) / max(hidden, 1)
    ring = _CENTRE + _RADIUS * (hidden > 1) * np.column_stack([np.sin(angles), -np.cos(angles)])
    groups = [
        ("sensor", _column(75, sensors), wiring.sensors),
        ("hidden", ring, [""] * hidden),
        ("output", _column(485, outputs), [f"output {number + 1}" for number in range(outputs)]),
    ]
    nodes = [
        Node(x, y, min(6, max(130 / len(places), 1)), role, label if len(places) <= _MOST_LABELS else "")
        for role, places, labels in groups
        for (x, y), label in zip(places.round(1).tolist(), labels, strict=True)
    ]
    present = wiring.links[np.abs(wiring.links[:, 2]) > 0]
    strongest = present[np.argsort(np.abs(present[:, 2]))[-MOST_LINKS:]]
    links = [
        Link(_path(nodes[int(source)], nodes[int(target)]), abs(weight / strongest[-1, 2]) ** 0.5, weight > 0)
        for source, target, weight in strongest.tolist()
    ]
    return Diagram(nodes, links, hidden, len(present))


def _column(x: float, count: int) -> np.ndarray:
    return np.column_stack([np.full(count, x), 10 + 320 * (np.arange(count) + 0.5) / count])


def _path(source: Node, target: Node) -> str:
    if source is target:
        return f"M{source.x},{source.y}c-16,-26 16,-26 0,0"
    bend = 0.2 * (source.role == target.role)  # so that the two directions do not overlap
    x = (source.x + target.x) / 2 + bend * (target.y - source.y)
    y = (source.y + target.y) / 2 - bend * (target.x - source.x)
    return f"M{source.x},{source.y}Q{x:.1f},{y:.1f} {target.x},{target.y}"
