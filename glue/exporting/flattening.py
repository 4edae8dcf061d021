"""Copies functions, and all that they refer to, into the source of one module that imports nothing of ours."""

import ast
import copy
import dataclasses
import dis
import inspect
import linecache
import math
import sys
from collections.abc import Callable
from functools import cache
from itertools import count
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from nearglue.errors import NearglueError

_LINE_ITEMS = 5  # numbers on a line


def _uncompiled(function: Callable[..., Any], exact: bool) -> Callable[..., Any]:
    return function


class Flattener:
    """Call `name` or `literal` for each thing that is needed, and then `source`."""

    def __init__(self, reserved: set[str]) -> None:
        self._taken, self._names = set(reserved), dict[Any, str]()
        self._imports, self._constants, self._code, self._objects = set[str](), list[str](), list[str](), list[str]()
        self._records: dict[type, str] = {}
        self.attributes: set[str] = set()  # a record's method is copied only if some code names it

    def name(self, value: Any, wanted: str) -> str:
        """Define `value` in the module, and return the name that it has there."""
        if callable(value) and getattr(value, "__name__", "") == "compile_kernel":
            value = _uncompiled
        value = inspect.unwrap(value) if callable(value) else value
        is_code = isinstance(value, ModuleType | FunctionType | type)
        key = value if is_code else (wanted, text := self.literal(value))
        if key in self._names:
            return self._names[key]
        if isinstance(value, FunctionType | type) and value.__name__.isidentifier():
            wanted = value.__name__
        name = self._names[key] = self._fresh(wanted)
        if not is_code:
            (self._objects if "(" in text.replace("np.array(", "") else self._constants).append(f"{name} = {text}")
        elif isinstance(value, ModuleType):
            self._import(value, name)
        elif isinstance(value, FunctionType):
            self._code.append(ast.unparse(self._function(value, name)))
        elif _field_names(value) is not None:
            self._records[value] = name
        else:
            methods = [member for member in vars(value).values() if isinstance(member, FunctionType)]
            self._code.append(self._class(name, "", value.__doc__, methods))
        return name

    def literal(self, value: Any) -> str:
        if (fields := _field_names(type(value))) is not None:
            return self._joined(
                f"{self.name(type(value), '')}(", [f"{f}={self.literal(getattr(value, f))}" for f in fields], ")"
            )
        match value:
            case np.ndarray():
                return f"{self.name(np, 'np')}.array({self.literal(value.tolist())})"
            case np.generic():
                return self.literal(value.item())
            case float() if not math.isfinite(value):
                return f"float('{value}')"
            case None | bool() | int() | float() | str() | range():
                return repr(value)
            case list():
                return self._joined("[", [*map(self.literal, value)], "]")
            case tuple():
                return self._joined("(", [*map(self.literal, value)], ",)" if len(value) == 1 else ")")
            case dict():
                return self._joined("{", [f"{self.literal(k)}: {self.literal(v)}" for k, v in value.items()], "}")
            case FunctionType():
                return self.name(value, "function")
        raise NearglueError(f"the policy refers to {value!r:.80}, which cannot be exported")

    def source(self) -> str:
        classes: dict[type, str] = {}
        known = None
        while known != (known := (len(self._records), len(self.attributes))):  # a method may name further ones
            for kind, name in list(self._records.items()):
                methods = [m for key, m in vars(kind).items() if key in self.attributes and isinstance(m, FunctionType)]
                classes[kind] = self._class(
                    name, f"(namedtuple({name!r}, {_field_names(kind)!r}))", kind.__doc__, methods
                )
                self._imports.add("from collections import namedtuple")
        head = "\n".join(sorted(self._imports, key=lambda line: (line.startswith("from"), line)))
        parts = [head + "\n\n" + "\n".join(self._constants), *classes.values(), *self._code, "\n".join(self._objects)]
        return "\n\n\n".join(filter(None, map(str.strip, parts)))

    def _fresh(self, wanted: str) -> str:
        names = (wanted if number == 1 else f"{wanted}_{number}" for number in count(1))
        self._taken.add(name := next(name for name in names if name not in self._taken))
        return name

    def _import(self, module: ModuleType, name: str) -> None:
        if module.__name__.partition(".")[0] not in {"numpy", *sys.stdlib_module_names}:
            raise NearglueError(f"the policy uses the module {module.__name__}, and an export may need only NumPy")
        self._imports.add(f"import {module.__name__}" + ("" if name == module.__name__ else f" as {name}"))

    def _class(self, name: str, bases: str, doc: str | None, methods: list[FunctionType]) -> str:
        node: Any = ast.parse(f"class {name}{bases}: pass").body[0]
        node.body = [ast.Expr(ast.Constant(doc or name)), *(self._function(one, one.__name__) for one in methods)]
        return ast.unparse(node)

    def _function(self, function: FunctionType, name: str) -> ast.FunctionDef:
        found, code = copy.deepcopy(_definition(function.__code__)), function.__code__
        body: list[Any] = [ast.Return(found.body)] if isinstance(found, ast.Lambda) else found.body
        node: Any = ast.parse(f"def {name}(): pass").body[0]
        node.args, node.body = found.args, body
        node.args.defaults = [ast.parse(self.literal(value), mode="eval").body for value in function.__defaults__ or ()]
        outside = {key: function.__globals__[key] for key in sorted(_globals_read(code) & function.__globals__.keys())}
        outside |= {
            key: cell.cell_contents for key, cell in zip(code.co_freevars, function.__closure__ or (), strict=True)
        }
        node = _Unannotated().visit(node)
        used = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        names = {key: self.name(value, key) for key, value in outside.items() if key in used}
        for part in ast.walk(node):
            if isinstance(part, ast.Name):
                part.id = names.get(part.id, part.id)
            elif isinstance(part, ast.Attribute):
                self.attributes.add(part.attr)
        result: ast.FunctionDef = ast.fix_missing_locations(node)
        return result

    @staticmethod
    def _joined(opening: str, items: list[str], closing: str) -> str:
        if sum(map(len, items)) < 80:
            return opening + ", ".join(items) + closing
        step = _LINE_ITEMS if max(map(len, items)) < 25 else 1
        lines = ",\n".join(", ".join(items[start : start + step]) for start in range(0, len(items), step))
        return opening + "\n    " + lines.replace("\n", "\n    ") + "\n" + closing


class _Unannotated(ast.NodeTransformer):
    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        return ast.Assign([node.target], self.visit(node.value)) if node.value else ast.Pass()


def _field_names(kind: type) -> tuple[str, ...] | None:
    """Of a named tuple or a dataclass."""
    if dataclasses.is_dataclass(kind):
        return tuple(field.name for field in dataclasses.fields(kind))
    return getattr(kind, "_fields", None)


def _globals_read(code: CodeType) -> set[str]:
    own = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
    return own.union(*(_globals_read(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


@cache
def _definitions(file: str) -> list[ast.FunctionDef | ast.Lambda]:
    tree = ast.parse("".join(linecache.getlines(file)))
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.Lambda)]


def _definition(code: CodeType) -> ast.FunctionDef | ast.Lambda:
    """Several lambdas may share a line, so the place of the code's last step decides."""
    line, _, column, _ = [place for place in code.co_positions() if place[3]][-1]
    for node in _definitions(code.co_filename):
        if isinstance(node, ast.FunctionDef):
            if (
                node.name == code.co_name
                and code.co_firstlineno == (node.decorator_list[0] if node.decorator_list else node).lineno
            ):
                return node
        elif code.co_name == "<lambda>" and (node.lineno, node.col_offset) <= (line, column) < (
            node.end_lineno,
            node.end_col_offset,
        ):
            return node
    raise NearglueError(f"the source of {code.co_qualname} cannot be found, so it cannot be exported")
