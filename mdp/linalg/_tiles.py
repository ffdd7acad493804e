"""Vector instructions for small dense blocks, where loop set-up and BLAS calls cost too much."""

from typing import Any

from llvmlite import ir  # type: ignore[import-untyped,unused-ignore]
from numba import types
from numba.core import cgutils as _cgutils
from numba.extending import intrinsic

HEIGHT, WIDTH = 4, 8  # of a tile; its 32 sums fit the registers of every vector unit

cgutils: Any = _cgutils  # partly typed
_LANES = ir.VectorType(ir.DoubleType(), WIDTH)
_FUSED = ("contract",)


def _lanes_at(builder: Any, data: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), _LANES.as_pointer())


def _spread(builder: Any, number: Any) -> Any:
    index = ir.IntType(32)
    first = builder.insert_element(_LANES(ir.Undefined), number, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, WIDTH)([0] * WIDTH))


def _less_product(builder: Any, total: Any, left: Any, right: Any) -> Any:
    return builder.fsub(total, builder.fmul(left, right, flags=_FUSED), flags=_FUSED)


def _subtract_tile(_: Any, array: Any, to: Any, a: Any, b: Any, stride: Any, n: Any) -> Any:
    """`array[to + i·stride + j] −= Σ array[a + t·stride + i]·array[b + t·stride + j]`, t < n."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        to, a, b, stride, n = arguments[1:]
        whole = stride.type
        targets = [
            _lanes_at(builder, data, builder.add(to, builder.mul(stride, whole(i))))
            for i in range(HEIGHT)
        ]
        sums = [cgutils.alloca_once_value(builder, builder.load(t, align=8)) for t in targets]
        with cgutils.for_range(builder, n) as loop:
            row = builder.mul(loop.index, stride)
            right = builder.load(_lanes_at(builder, data, builder.add(b, row)), align=8)
            for i, total in enumerate(sums):
                place = builder.add(builder.add(a, row), whole(i))
                left = _spread(builder, builder.load(builder.gep(data, [place])))
                builder.store(_less_product(builder, builder.load(total), left, right), total)
        for target, total in zip(targets, sums, strict=True):
            builder.store(builder.load(total), target, align=8)

    return types.void(array, *[types.intp] * 5), generate


def _subtract_row(_: Any, target: Any, to: Any, factor: Any, source: Any, at: Any, n: Any) -> Any:
    """`target[to + j] −= factor·source[at + j]` for j below n, rounded up to the tile's width."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, source = (
            context.make_array(signature.args[i])(context, builder, arguments[i]).data
            for i in (0, 3)
        )
        _, to, factor, _, at, n = arguments
        factors = _spread(builder, factor)
        with cgutils.for_range_slice(builder, n.type(0), n, n.type(WIDTH)) as (j, _):
            place = _lanes_at(builder, target, builder.add(to, j))
            right = builder.load(_lanes_at(builder, source, builder.add(at, j)), align=8)
            result = _less_product(builder, builder.load(place, align=8), factors, right)
            builder.store(result, place, align=8)

    return types.void(target, types.intp, types.float64, source, types.intp, types.intp), generate


def _prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start to load entry `at` of a contiguous array, in flat order. Any place is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        whole = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, whole, whole, whole])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, whole(0), whole(3), whole(1)])  # read, keep, data

    return types.void(array, types.intp), generate


prefetch: Any = intrinsic(_prefetch)
subtract_tile: Any = intrinsic(_subtract_tile)
subtract_row: Any = intrinsic(_subtract_row)
