"""Numbers that write an ONNX graph as plain arithmetic is done on them. Each is a tensor of shape [1]."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np
from onnx import helper, numpy_helper


class Untraceable(TypeError):
    """The code branches on, counts with or indexes by a value that only the running graph will know."""


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, operation: str, *operands: Any, **attributes: Any) -> str:
        """An operand is a tensor's name, a traced number or a constant."""
        inputs = [operand if isinstance(operand, str) else self.tensor(operand) for operand in operands]
        self.nodes.append(helper.make_node(operation, inputs, [name := f"n{len(self.nodes)}"], **attributes))
        return name

    def tensor(self, value: Any) -> str:
        if isinstance(value, Real | Truth):
            return value.tensor()
        array = (
            value if isinstance(value, np.ndarray) else np.array([value], type(value) if _is_truth(value) else float)
        )
        self.constants.append(numpy_helper.from_array(array, name := f"c{len(self.constants)}"))
        return name

    def items(self, name: str, count: int) -> list["Real"]:
        return [self.real("Gather", name, np.array([index])) for index in range(count)]

    def real(self, operation: str, *operands: Any) -> "Real":
        return Real(self, {self.node(operation, *operands): 1.0})

    def stand_ins(self) -> dict[str, Any]:
        """For the names in a flattened policy that plain operators cannot trace."""

        def where(condition: Any, if_true: Any, if_false: Any) -> Any:
            if not isinstance(condition, Truth):
                return if_true if condition else if_false
            return self.real("Where", condition, if_true, if_false)

        def traced(operation: str, plain: Any) -> Any:
            return lambda x: self.real(operation, x) if isinstance(x, Real) else plain(x)

        sine = traced("Sin", math.sin)  # runtimes have it in float64, unlike Cos
        functions = {"tanh": traced("Tanh", math.tanh), "sin": sine, "cos": lambda x: sine(x + math.pi / 2)}
        return {
            "where": where,
            "largest": lambda count: count if isinstance(count, Real) else int(count),
            "math": SimpleNamespace(**vars(math) | functions),
        }


def _is_truth(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


class _Unknown:
    __array_ufunc__ = None  # NumPy's scalars leave their operators to us

    def __bool__(self) -> bool:
        raise Untraceable

    __int__ = __index__ = __float__ = __bool__


class Truth(_Unknown):
    def __init__(self, graph: Graph, operation: str, *operands: Any) -> None:
        self._graph, self._name = graph, graph.node(operation, *operands)

    def tensor(self) -> str:
        return self._name

    def __and__(self, other: Any) -> "Truth":
        return Truth(self._graph, "And", self, other)

    def __or__(self, other: Any) -> "Truth":
        return Truth(self._graph, "Or", self, other)

    __rand__, __ror__ = __and__, __or__


class Real(_Unknown):
    """A weighted sum of tensors. Sums are kept open, so that a neuron becomes one product instead of one per link."""

    def __init__(self, graph: Graph, terms: dict[str, float], constant: float = 0.0) -> None:
        self._graph, self._terms, self._constant = graph, terms, constant

    def tensor(self) -> str:
        graph, terms = self._graph, self._terms
        if [*terms.values(), self._constant] != [1.0, 0.0]:
            total = graph.node("MatMul", np.array([[*terms.values()]], float), graph.node("Concat", *terms, axis=0))
            self._terms, self._constant = {graph.node("Add", total, float(self._constant)): 1.0}, 0.0
        return next(iter(self._terms))

    def __add__(self, other: Any) -> "Real":
        if not isinstance(other, Real):
            return Real(self._graph, self._terms, self._constant + other)
        terms = other._terms | {name: factor + other._terms.get(name, 0.0) for name, factor in self._terms.items()}
        return Real(self._graph, terms, self._constant + other._constant)

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Real):
            return self._graph.real("Mul", self, other)
        terms = {name: factor * other for name, factor in self._terms.items()}
        return Real(self._graph, terms, self._constant * other) if other else 0.0

    def __truediv__(self, other: Any) -> Any:
        return self._graph.real("Div", self, other) if isinstance(other, Real) else self * (1 / other)

    def __neg__(self) -> Any:
        return self * -1.0

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __lt__(self, other: Any) -> Truth:
        return Truth(self._graph, "Less", self, other)

    def __gt__(self, other: Any) -> Truth:
        return Truth(self._graph, "Greater", self, other)

    def __eq__(self, other: Any) -> Truth:  # type: ignore[override]
        return Truth(self._graph, "Equal", self, other)

    __radd__, __rmul__ = __add__, __mul__
