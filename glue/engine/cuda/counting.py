"""A `range` for the GPU. Numba's own advances only while items are left, which costs NVVM 16 instructions a turn."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model

_WHOLE = ir.IntType(64)


class _Counter(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("Counter", types.int64)


@register_model(_Counter)
class _CounterModel(models.StructModel):
    def __init__(self, manager: Any, kind: _Counter) -> None:
        parts = [("following", types.EphemeralPointer(types.int64)), ("stop", types.int64), ("step", types.int64)]
        super().__init__(manager, kind, parts)


@intrinsic
def counter(context: Any, *bounds: Any) -> Any:
    """Takes the arguments of `range`, and serves one `for` loop."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(cgutils.unpack_tuple(builder, values[0]), bounds, strict=True)
        given = [context.cast(builder, value, kind, types.int64) for value, kind in pairs]
        start, stop, step = [*[_WHOLE(0)][: len(given) == 1], *given, _WHOLE(1)][:3]
        return cgutils.make_anonymous_struct(builder, [cgutils.alloca_once_value(builder, start), stop, step])

    return _Counter()(types.StarArgTuple.from_types(bounds)), emit


@lower_builtin("iternext", _Counter)
def _advance(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    following, stop, step = cgutils.unpack_tuple(builder, values[0], 3)
    value, rising = builder.load(following), builder.icmp_signed(">", step, _WHOLE(0))
    builder.store(builder.add(value, step, flags=["nsw"]), following)
    pair = context.make_helper(builder, signature.return_type)
    pair.first, pair.second = value, builder.select(rising, *(builder.icmp_signed(sign, value, stop) for sign in "<>"))
    return pair._getvalue()
