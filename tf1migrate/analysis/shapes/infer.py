"""Work out specs on demand. Sibling modules register a rule for each operation that they know."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextvars import ContextVar

from tf1migrate.analysis.interpreter.containers import is_closed
from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import (
    Map,
    Node,
    Seq,
    Unknown,
    Value,
    ValueKind,
    literal,
    nodes_in,
)
from tf1migrate.analysis.shapes.arguments import argument, shape_named
from tf1migrate.analysis.shapes.data import data_spec
from tf1migrate.analysis.shapes.spec import ANY_ENCODING, Encoding, NestedSpec, Spec, Varying
from tf1migrate.catalog.symbols import Kind, canonical, is_new, lookup

Inference = Callable[[Node], NestedSpec]
_RULES: dict[str, Inference] = {}
_DEPTH_LIMIT = 24
_in_progress: ContextVar[tuple[Node, ...]] = ContextVar("in_progress", default=())

# Operations that return several dense tensors.
SEVERAL = re.compile(
    r"split|unstack|meshgrid|shape_n|dynamic_partition|setdiff1d|unique.*|math\.top_k|nn\..*moments"
    r"|nn\.(fused_batch_norm|max_pool_with_argmax)|io\.decode_csv|audio\.decode_wav|linalg\.(eigh|lu|qr|slogdet)"
    r"|image\.sample_distorted_bounding_box"
)
# Every other operation in these namespaces returns one tensor.
_ORDINARY = re.compile(r"((math|nn|linalg|image|io|strings|random|losses|signal|bitwise|dtypes)\.)?[a-z]\w*")
_NOT_ORDINARY = re.compile(
    r"case|cond|switch_case|while_loop|map_fn|vectorized_map|scan|fold[lr]|tuple|group|no_op|print|identity_n"
    r"|clip_by_global_norm|.*grad.*|convert_to_tensor_or.*|required_space.*|control_dependencies|.*_sampler"
    r"|io\.(parse_.*example|decode_proto|deserialize.*)|linalg\.(svd|normalize|eig)|image\..*suppression_.*"
    r"|image\.combined.*|signal\..*_fn|strings\.(unicode_(decode|split).*|bytes_split|ngrams)"
    r"|nn\.(ctc_.*(decoder.*|labels)|quantized.*|fractional.*|sufficient.*|collapse.*|compute_accidental.*)"
    r"|.*function|py_func|nn\..*rnn|.*_and_.*_options"
)


class _TooDeep(Exception):
    def __init__(self, node: Node) -> None:
        self.node = node


def infers(*names: str) -> Callable[[Inference], Inference]:
    def register(rule: Inference) -> Inference:
        _RULES.update({canonical(name): rule for name in " ".join(names).split()})
        return rule

    return register


def spec_of(value: Value) -> NestedSpec:
    """A Spec; or a tuple, list or dict of them, as the value is; or None where nothing is certain."""
    if isinstance(value, Node):
        return _node_spec(value)
    if isinstance(value, Seq) and value.exact and value.kind in ("list", "tuple") and not _is_circular(value):
        parts = [spec_of(item) for item in value.items]
        return parts if value.kind == "list" else tuple(parts)
    if isinstance(value, Map) and is_closed(value) and not _is_circular(value):
        return {literal(entry.key): spec_of(entry.value) for entry in value.entries.values()}
    return None if isinstance(value, Seq) else data_spec(value)


def _is_circular(value: Value, depth: int = 0) -> bool:
    parts = (
        value.items if isinstance(value, Seq) else [e.value for e in getattr(value, "entries", {}).values()]
    )
    return depth > _DEPTH_LIMIT or any(_is_circular(part, depth + 1) for part in parts)


def tensor(value: Value) -> Spec:
    """The one tensor that an operation makes of an argument."""
    if isinstance(value, Node):
        return _one(value) or Spec(encoding=Encoding.DENSE | Encoding.SPARSE)
    return data_spec(value, _one) or Spec()


def _one(node: Node) -> Spec | None:
    spec = _node_spec(node)
    return spec if isinstance(spec, Spec) else None


def operand(node: Node, *names: str) -> Spec:
    """The named argument, or else the operation's first."""
    symbol = None if names else lookup(node.op)
    first = [*((symbol and symbol.parameters) or ())[:1], *((symbol and symbol.native_parameters) or ())[:1]]
    value = argument(node, *names or (*first, "0"))
    return tensor(Unknown() if literal(value) is None else value)


def _node_spec(node: Node) -> NestedSpec:
    if "spec" not in node.facts and (waiting := _in_progress.get()):
        if node in waiting:
            return None
        if len(waiting) > _DEPTH_LIMIT:
            raise _TooDeep(node)
        _infer(node)
    # A long chain is worked out from its far end, so that Python's stack stays short.
    pending = [node]
    while "spec" not in node.facts:
        try:
            _infer(pending[-1])
            pending.pop()
        except _TooDeep as deep:
            if deep.node in pending:
                deep.node.facts["spec"] = None
            else:
                pending.append(deep.node)
    found: NestedSpec = node.facts["spec"]
    return found


def _infer(node: Node) -> None:
    token = _in_progress.set((*_in_progress.get(), node))
    try:
        is_tensor = node.value_kind in (ValueKind.TENSOR, ValueKind.VARIABLE)
        node.facts["spec"] = (
            _with_set_shapes(node, _RULES.get(node.op, _ordinary)(node)) if is_tensor else None
        )
    finally:
        _in_progress.reset(token)


def _with_set_shapes(node: Node, found: NestedSpec) -> NestedSpec:
    for call in node.facts.get("set_shape", ()):
        is_sure = call.step.control == node.step.control[: len(call.step.control)] or node.op == Op.COMPONENT
        found = narrowed(found if isinstance(found, Spec) else Spec(), argument(call, "shape"), is_sure)
    return found


def narrowed(spec: Spec, stated: Value, is_sure: bool = True) -> Spec:
    """A tensor whose shape the program also states."""
    shape = shape_named(stated)
    if shape is None or not is_sure:
        return Spec(spec.dtype, spec.shape and steady(spec).shape, spec.encoding)
    is_open = [literal(item) is None for item in getattr(stated, "items", ())] or [False] * len(shape)
    old = spec.shape if spec.shape and len(spec.shape) == len(shape) else (None,) * len(shape)
    dims = (
        before if new is None and (left_open or isinstance(before, int)) else new
        for new, before, left_open in zip(shape, old, is_open, strict=True)
    )
    return Spec(spec.dtype, tuple(dims), spec.encoding)


def steady(spec: Spec) -> Spec:
    """The spec without its claims that sizes vary."""
    shape = spec.shape and tuple(None if isinstance(dim, Varying) else dim for dim in spec.shape)
    return Spec(spec.dtype, shape, spec.encoding)


def result(node: Node, spec: Spec) -> Spec:
    """The result of an operation on dense tensors, which given a ragged one may return another."""
    may_be_ragged = any(
        Encoding.RAGGED in tensor(given).encoding for given in nodes_in(*node.arguments.values())
    )
    return Spec(spec.dtype, None, Encoding.DENSE | Encoding.RAGGED) if may_be_ragged else spec


def _ordinary(node: Node) -> NestedSpec:
    name = node.op
    if name.startswith(("ragged.", "RaggedTensor")):
        return Spec(encoding=ANY_ENCODING)
    is_operation = node.kind in (Kind.PURE, Kind.RANDOM) and (lookup(name) or is_new(name))
    if not is_operation or SEVERAL.fullmatch(name) or _NOT_ORDINARY.fullmatch(name):
        return None
    return result(node, Spec()) if _ORDINARY.fullmatch(name) else None
