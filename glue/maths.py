"""Arithmetic for compiled code. It also runs as plain Python, and on a vector of lanes."""

from typing import Any, TypeVar

T = TypeVar("T")

# Indexed like a list of floats; in a rollout each item is a vector with one value per lane.
Rows = Any


def where(condition: bool, if_true: T, if_false: T) -> T:
    """The `if` of a policy, whose lanes may each take another branch."""
    return if_true if condition else if_false


def largest(count: float) -> int:
    """The largest whole number in any lane: a loop bound for lanes that hold networks of different sizes."""
    return int(count)


def multiply_add(a: float, b: float, c: float) -> float:
    """Fused in the float32 search. The compiler fuses nothing else, so every coupling rounds alike."""
    return a * b + c


def clip(value: float, low: float, high: float) -> float:
    value = where(value < low, low, value)
    return where(value > high, high, value)


def scramble(bits: int) -> int:
    """A 32-bit hash. The masks make Python's long integers agree with machine words."""
    bits = ((bits ^ (bits >> 16)) * 0x7FEB352D) & 0xFFFFFFFF
    bits = ((bits ^ (bits >> 15)) * 0x846CA68B) & 0xFFFFFFFF
    return bits ^ (bits >> 16)


def fraction(bits: int) -> float:
    """The top 24 of 32 bits as a number in [0, 1), the same in float32 and float64."""
    return float(bits >> 8) * 2.0**-24


def draw(stream: Rows) -> float:
    """The next uniform number of a policy's own stream, which starts from the episode's seed."""
    return draw_where(True, stream)


def draw_where(wanted: bool, stream: Rows) -> float:
    """A draw for some lanes. The others' streams stay as they are, so no lane depends on its neighbours."""
    stream[0] = where(wanted, (stream[0] * 1664525 + 1013904223) & 0xFFFFFFFF, stream[0])
    return fraction(stream[0])
