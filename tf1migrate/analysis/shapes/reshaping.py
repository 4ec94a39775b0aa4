"""Specs of operations that move values about: reshape, stack, concat, pad and slices."""

from __future__ import annotations

import ast
from dataclasses import replace

from tf1migrate.analysis.interpreter.values import Const, External, Node, Seq, Value, ValueKind, literal
from tf1migrate.analysis.shapes.arguments import (
    argument,
    axes,
    axis_argument,
    has,
    listed,
    number,
    shape_named,
    size,
)
from tf1migrate.analysis.shapes.data import fill_in
from tf1migrate.analysis.shapes.infer import SEVERAL, infers, narrowed, operand, result, spec_of, tensor
from tf1migrate.analysis.shapes.spec import (
    Dim,
    Encoding,
    NestedSpec,
    Shape,
    Spec,
    Varying,
    agreed,
    common,
    total,
)


def _shaped(node: Node, spec: Spec, shape: Shape) -> Spec:
    return result(node, Spec(spec.dtype, shape))


@infers("ensure_shape")
def _ensure_shape(node: Node) -> Spec:
    return narrowed(replace(operand(node), encoding=Encoding.DENSE), argument(node, "shape"))


@infers("reshape")
def _reshape(node: Node) -> Spec:
    spec, given = operand(node), listed(argument(node, "shape"))
    if given is None:
        return Spec(spec.dtype)
    shape = fill_in(tuple(map(size, given)), spec.shape)
    if spec.varying and None not in map(number, given):
        shape = tuple(Varying(spec.varying[0].origin) if dim is None else dim for dim in shape)
    return Spec(spec.dtype, shape)


@infers("expand_dims")
def _expand_dims(node: Node) -> Spec:
    spec = operand(node)
    axis = None if spec.rank is None else axis_argument(node, spec.rank + 1, 0, "axis", "dim")
    shape = spec.shape or ()
    return _shaped(node, spec, None if axis is None else (*shape[:axis], 1, *shape[axis:]))


@infers("squeeze")
def _squeeze(node: Node) -> Spec:
    spec = operand(node)
    over = axes(argument(node, "axis", "squeeze_dims"), spec.rank or 0)
    if spec.shape is None or not over:
        return _shaped(node, spec, () if spec.shape == () else None)
    return _shaped(node, spec, tuple(dim for n, dim in enumerate(spec.shape) if n not in over))


@infers("transpose")
def _transpose(node: Node) -> Spec:
    spec = operand(node)
    rank = spec.rank or 0
    order = axes(argument(node, "perm"), rank) if has(node, "perm") else list(reversed(range(rank)))
    return Spec(spec.dtype, tuple(spec.shape[n] for n in order) if spec.shape and order else None)


def _parts(node: Node) -> tuple[str | None, list[tuple[Dim, ...]] | None]:
    """The dtype of the tensors that are joined and, if all have one known rank, their shapes."""
    given = argument(node, "values")
    items = given.items if isinstance(given, Seq) else []
    specs = [tensor(item) for item in items]
    typed = [s.dtype for item, s in zip(items, specs, strict=True) if isinstance(item, Node) and s.dtype]
    dtype = agreed(typed) if any(isinstance(item, Node) for item in items) else tensor(given).dtype
    is_known = listed(given) is not None and agreed([spec.rank for spec in specs]) is not None
    return dtype, [spec.shape or () for spec in specs] if is_known else None


@infers("stack")
def _stack(node: Node) -> Spec:
    dtype, shapes = _parts(node)
    axis = shapes and axis_argument(node, len(shapes[0]) + 1, 0)
    if not shapes or not isinstance(axis, int):
        return result(node, Spec(dtype))
    shape = tuple(common(*dims) for dims in zip(*shapes, strict=True))
    return result(node, Spec(dtype, (*shape[:axis], len(shapes), *shape[axis:])))


@infers("concat")
def _concat(node: Node) -> Spec:
    dtype, shapes = _parts(node)
    axis = shapes and axis_argument(node, len(shapes[0]), 0)
    if not shapes or not isinstance(axis, int):
        return result(node, Spec(dtype))
    columns = enumerate(zip(*shapes, strict=True))
    return result(
        node, Spec(dtype, tuple(total(*dims) if n == axis else common(*dims) for n, dims in columns))
    )


@infers("pad")
def _pad(node: Node) -> Spec:
    spec, rows = operand(node), listed(argument(node, "paddings"))
    if spec.shape is None or rows is None or len(rows) != spec.rank:
        return Spec(spec.dtype)
    amounts = [shape_named(row) or (None,) for row in rows]
    return Spec(spec.dtype, tuple(total(dim, *more) for dim, more in zip(spec.shape, amounts, strict=True)))


@infers("tile")
def _tile(node: Node) -> Spec:
    spec, counts = operand(node), shape_named(argument(node, "multiples"))
    if spec.shape is None or counts is None or len(counts) != spec.rank:
        return _shaped(node, spec, None)
    pairs = zip(spec.shape, counts, strict=True)
    shape = tuple(
        d if n == 1 else d * n if isinstance(d, int) and isinstance(n, int) else None for d, n in pairs
    )
    return _shaped(node, spec, shape)


@infers("slice")
def _slice(node: Node) -> Spec:
    spec, sizes = operand(node), shape_named(argument(node, "size"))
    return Spec(spec.dtype, sizes if spec.rank == len(sizes or ()) else None)


@infers("gather nn.embedding_lookup")
def _gather(node: Node) -> Spec:
    if isinstance(argument(node, "params"), Seq) and node.op != "gather":
        return Spec()
    table, indices = operand(node), operand(node, "indices", "ids").shape
    axis = axis_argument(node, table.rank or 0, 0)
    if table.shape is None or indices is None or axis is None or has(node, "batch_dims"):
        return _shaped(node, table, None)
    return _shaped(node, table, (*table.shape[:axis], *indices, *table.shape[axis + 1 :]))


@infers("boolean_mask")
def _boolean_mask(node: Node) -> Spec:
    spec, mask = operand(node), operand(node, "mask")
    is_plain = spec.shape and mask.rank == 1 and not has(node, "axis")
    return _shaped(node, spec, (None, *(spec.shape or ())[1:]) if is_plain else None)


@infers("item")
def _item(node: Node) -> NestedSpec:
    owner, key = node.arguments["self"], node.arguments["key"]
    whole, index = spec_of(owner), literal(key)
    if isinstance(whole, Spec):
        if whole.encoding is not Encoding.DENSE:
            return Spec(whole.dtype, None, whole.encoding | Encoding.DENSE)
        return Spec(whole.dtype, _indexed(whole.shape, key, node.expression))
    if isinstance(whole, dict):
        return whole.get(index) if isinstance(index, str | int) else None
    if whole is not None:
        return whole[index] if isinstance(index, int) and -len(whole) <= index < len(whole) else None
    is_part = isinstance(owner, Node) and SEVERAL.fullmatch(owner.op) and isinstance(index, int)
    return _part_of(owner) if is_part and isinstance(owner, Node) else None


def _part_of(several: Node) -> Spec:
    if several.op not in ("split", "unstack"):
        return Spec()
    spec = operand(several)
    axis = axis_argument(several, spec.rank or 0, 0)
    if spec.shape is None or axis is None:
        return _shaped(several, spec, None)
    kept = (None,) if several.op == "split" else ()
    return _shaped(several, spec, (*spec.shape[:axis], *kept, *spec.shape[axis + 1 :]))


def _indexed(shape: Shape, key: Value, site: ast.AST) -> Shape:
    written = getattr(site, "slice", None)
    is_many = isinstance(key, Seq) and key.kind == "tuple" and key.exact
    keys = key.items if is_many and isinstance(key, Seq) else [key]
    sources = written.elts if isinstance(written, ast.Tuple) else [written]
    if shape is None or len(sources) != len(keys):
        return None
    rest = list(shape)
    done: list[Dim] = []
    for position, (one, source) in enumerate(zip(keys, sources, strict=True)):
        if isinstance(source, ast.Constant) and source.value is ...:
            later = sum(not _is_new_axis(other) for other in keys[position + 1 :])
            done, rest = done + rest[: len(rest) - later], rest[len(rest) - later :]
        elif _is_new_axis(one):
            done.append(1)
        elif not rest:
            return None
        elif isinstance(source, ast.Slice):
            done.append(_sliced(rest.pop(0), literal(one)))
        elif number(one) is not None or _is_scalar(one):
            rest.pop(0)
        else:
            return None
    return (*done, *rest)


def _is_new_axis(key: Value) -> bool:
    return (
        isinstance(key, Const)
        and key.value is None
        or isinstance(key, External)
        and key.name.endswith(".newaxis")
    )


def _is_scalar(key: Value) -> bool:
    spec = tensor(key)
    return (
        isinstance(key, Node)
        and key.value_kind is ValueKind.TENSOR
        and spec.shape == ()
        and "int" in (spec.dtype or "")
    )


def _sliced(dim: Dim, part: object) -> Dim:
    if dim is None or not isinstance(part, slice):
        return None
    if isinstance(dim, int):
        return len(range(dim)[part])
    shortest, longest = (len(range(length)[part]) for length in (dim.least, dim.least + 2**40))
    is_bounded_both_ways = (part.start or 0) < 0 and part.stop is not None and part.stop >= 0
    if is_bounded_both_ways or part.step not in (None, 1, -1):
        return None
    return shortest if shortest == longest else Varying(dim.origin, shortest)
