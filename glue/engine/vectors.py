"""A Numba type that holds one number per lane, so that a policy's scalar code compiles to SIMD code.

The auto-vectoriser cannot do this: a policy loops over a number of units that is known only at run time.
Each operation rounds exactly like its scalar form, so results do not depend on the number of lanes.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model


class Vector(types.Type):
    """Scalars mix freely with a vector, and take its precision."""

    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if _is_scalar(other) else None

    def unify(self, context: Any, other: Any) -> Any:
        return self if _is_scalar(other) else None


def _is_scalar(kind: Any) -> bool:
    return isinstance(kind, types.Number | types.Boolean)


def _vector_among(*kinds: Any) -> Vector | None:
    return next((kind for kind in kinds if isinstance(kind, Vector)), None)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.width))


@lower_cast(types.Number, Vector)
@lower_cast(types.Boolean, Vector)
@lower_cast(types.IntegerLiteral, Vector)
@lower_cast(types.BooleanLiteral, Vector)
def _broadcast(context: Any, builder: Any, source: Any, target: Vector, value: Any) -> Any:
    blank = context.get_value_type(target)(ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, source, target.dtype), cgutils.int32_t(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(cgutils.int32_t, target.width)(None))


def _define(function: Any, emit: Callable[..., Any], accepts: Any, gives_truth: bool = False) -> None:
    """Teach Numba an operator for vectors whose items are of the Numba class `accepts`."""

    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, arguments: Any, keywords: Any) -> Any:
            vector = _vector_among(*arguments)
            if vector is None or not isinstance(vector.dtype, accepts):
                return None
            return (Vector(types.boolean, vector.width) if gives_truth else vector)(*[vector] * len(arguments))

    @lower_builtin(function, types.VarArg(Vector))
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, isinstance(signature.args[0].dtype, types.Float), *values)


def _instruction(for_floats: str, for_integers: str) -> Callable[..., Any]:
    return lambda builder, floats, *values: getattr(builder, for_floats if floats else for_integers)(*values)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, floats, a, b: builder.fcmp_ordered(sign, a, b)


def _magnitude(builder: Any, floats: bool, value: Any) -> Any:
    name, shape = f"llvm.fabs.v{value.type.count}f32", ir.FunctionType(value.type, [value.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), [value])


for _name, _for_floats, _for_integers, _accepts in [
    ("add", "fadd", "add", types.Number),
    ("sub", "fsub", "sub", types.Number),
    ("mul", "fmul", "mul", types.Number),
    ("truediv", "fdiv", "", types.Float),
    ("rshift", "", "lshr", types.Integer),
    ("and_", "", "and_", types.Integer | types.Boolean),
    ("or_", "", "or_", types.Integer | types.Boolean),
]:
    for _spelling in _name, f"i{_name.rstrip('_')}":
        _define(getattr(operator, _spelling), _instruction(_for_floats, _for_integers), _accepts)
_define(operator.neg, _instruction("fneg", ""), types.Float)
_define(abs, _magnitude, types.Float)
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), _comparison(_sign), types.Float, gives_truth=True)


@intrinsic
def select(context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    result = context.unify_types(types.unliteral(if_true), types.unliteral(if_false))
    if isinstance(condition, Vector) and not isinstance(result, Vector):
        result = Vector(result, condition.width)
    test = condition if isinstance(condition, Vector) else types.boolean
    return result(test, result, result), lambda context, builder, signature, values: builder.select(*values)


@intrinsic
def fused_multiply_add(context: Any, a: Any, b: Any, c: Any) -> Any:
    vector = _vector_among(a, b, c)
    result = vector or types.float32

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.fmuladd.v{vector.width}f32" if vector else "llvm.fmuladd.f32"
        shape = ir.FunctionType(values[0].type, [values[0].type] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)

    return result(result, result, result), emit


@intrinsic
def largest_lane(context: Any, value: Any) -> Any:
    if not isinstance(value, Vector):
        return types.intp(types.intp), lambda context, builder, signature, values: values[0]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        counts = ir.VectorType(cgutils.int32_t, value.width)
        convert = builder.fptosi if isinstance(value.dtype, types.Float) else builder.zext
        name, shape = f"llvm.vector.reduce.smax.v{value.width}i32", ir.FunctionType(counts.element, [counts])
        most = builder.call(cgutils.get_or_insert_function(builder.module, shape, name), [convert(values[0], counts)])
        return builder.sext(most, cgutils.intp_t)

    return types.intp(value), emit


@intrinsic
def to_single(context: Any, value: Any) -> Any:
    """What `float` means in the float32 search."""
    if not isinstance(value, Vector):
        return types.float32(types.float32), lambda context, builder, signature, values: values[0]
    result = Vector(types.float32, value.width)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return values[0] if value == result else builder.uitofp(values[0], context.get_value_type(result))

    return result(value), emit
