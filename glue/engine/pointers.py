"""Raw access to scratch memory. Array views would count references inside the hottest loop."""

import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from nearglue.engine.vectors import Vector


@intrinsic(prefer_literal=True)
def rows_at(context: Any, array: Any, offset: Any, width: Any) -> Any:
    """A pointer to item `offset` of a contiguous array, which indexes rows of `width` lanes."""
    if not isinstance(width, types.IntegerLiteral):
        return None
    lanes = width.literal_value
    result = types.CPointer(array.dtype if lanes == 1 else Vector(array.dtype, lanes))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.bitcast(builder.gep(data, [values[1]], inbounds=True), context.get_value_type(result))

    return result(array, types.intp, width), emit


@intrinsic
def typed_at(context: Any, buffer: Any, offset: Any, kind: Any) -> Any:
    """A pointer to a number of this kind, at byte `offset` of an array of bytes."""
    result = types.CPointer(kind.instance_type)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(buffer)(context, builder, values[0]).data
        return builder.bitcast(builder.gep(data, [values[1]], inbounds=True), context.get_value_type(result))

    return result(buffer, types.intp, kind), emit


def _column(builder: Any, pointer: Any, offset: Any, stride: Any, count: int) -> list[Any]:
    first = builder.gep(pointer, [offset], inbounds=True)
    return [builder.gep(first, [builder.mul(stride, stride.type(row))], inbounds=True) for row in range(count)]


@intrinsic(prefer_literal=True)
def load_tuple(context: Any, pointer: Any, offset: Any, stride: Any, count: Any) -> Any:
    """Read one lane's values from `count` rows."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    result = types.UniTuple(pointer.dtype, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = _column(builder, values[0], values[1], values[2], result.count)
        return context.make_tuple(builder, result, [builder.load(place) for place in places])

    return result(pointer, types.intp, types.intp, count), emit


@intrinsic(prefer_literal=True)
def store_tuple(context: Any, pointer: Any, offset: Any, stride: Any, count: Any, items: Any) -> Any:
    """Write one lane's values to `count` rows, whatever mix of number types they have."""
    if not isinstance(count, types.IntegerLiteral) or len(items) != count.literal_value:
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = _column(builder, values[0], values[1], values[2], len(items))
        for place, value, kind in zip(places, cgutils.unpack_tuple(builder, values[4]), items, strict=True):
            builder.store(context.cast(builder, value, kind, pointer.dtype), place)
        return context.get_dummy_value()

    return types.none(pointer, types.intp, types.intp, count, items), emit


@intrinsic
def take_ticket(context: Any, counter: Any) -> Any:
    """Add one to `counter[0]` atomically, and return the value before."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", data, context.get_constant(counter.dtype, 1), "monotonic")

    return counter.dtype(counter), emit


class _KnownRow(types.Type):
    def __init__(self, pointer: Any, column: int) -> None:
        self.pointer, self.column = pointer, column
        super().__init__(f"KnownRow({pointer}, {column})")


@register_model(_KnownRow)
class _KnownRowModel(models.StructModel):
    def __init__(self, manager: Any, kind: _KnownRow) -> None:
        super().__init__(manager, kind, [("pointer", kind.pointer), ("value", kind.pointer.dtype)])


@intrinsic(prefer_literal=True)
def knowing(context: Any, pointer: Any, column: Any, value: Any) -> Any:
    """A read-only row whose item `column` is `value`. If that is a constant, the loops that it bounds unroll."""
    if not isinstance(column, types.IntegerLiteral):
        return None
    result = _KnownRow(pointer, column.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.make_anonymous_struct(builder, [values[0], values[2]])

    return result(pointer, column, pointer.dtype), emit


@intrinsic(prefer_literal=True)
def _read_known(context: Any, row: Any, index: Any) -> Any:
    is_known = isinstance(index, types.IntegerLiteral) and index.literal_value == row.column

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, known = cgutils.unpack_tuple(builder, values[0], 2)
        return known if is_known else builder.load(builder.gep(pointer, [values[1]], inbounds=True))

    return row.pointer.dtype(row, index if is_known else types.intp), emit


@overload(operator.getitem, prefer_literal=True, jit_options={"forceinline": True})
def _getitem(row: Any, index: Any) -> Any:
    def read(row: Any, index: Any) -> Any:
        return _read_known(row, index)

    return read if isinstance(row, _KnownRow) else None
