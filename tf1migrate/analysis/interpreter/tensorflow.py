"""Turn TensorFlow calls into nodes. Sibling modules register the calls that need a model of their own."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from tf1migrate.analysis.dialect import is_tf1
from tf1migrate.analysis.interpreter.facts import NodeFacts
from tf1migrate.analysis.interpreter.ops import ApiName, Op
from tf1migrate.analysis.interpreter.state import Arguments, InterpreterState
from tf1migrate.analysis.interpreter.values import (
    Const,
    Control,
    Function,
    Method,
    Node,
    Partial,
    Unknown,
    Value,
    ValueKind,
    graph_values_in,
    leaves,
    literal,
    nodes_in,
)
from tf1migrate.catalog.symbols import Kind, Symbol, canonical, lookup, parameter_kinds, tf1_name

if TYPE_CHECKING:
    from typing_extensions import Unpack

PACKAGES = ("tensorflow.", "tf_slim.", "tf_keras.")
_TF2 = "tensorflow.compat.v2."
# Gone from TF2, but they never had to do with the graph.
_PLAIN_DATA = (
    "examples.tutorials.",
    "contrib.learn.datasets.",
    "contrib.learn.preprocessing.",
    "contrib.training.HParams",
)
_LISTING_BRANCHES = ("case", "switch_case")
_SHAPE_METHODS = ("get_shape",)
_SHAPE_ATTRIBUTES = ("shape", "dtype", "output_types", "output_shapes", "output_classes", "element_spec")


@dataclass
class TracedCall:
    """A call with its arguments bound to their TF1 parameters."""

    interpreter: InterpreterState
    name: str
    kind: Kind
    site: ast.AST
    arguments: dict[str, Value]
    sources: dict[str, ast.expr]
    is_tf2: bool = False

    def __getitem__(self, parameter: str) -> Value:
        return self.arguments.get(parameter) or Const(None)

    def has(self, parameter: str) -> bool:
        return literal(self[parameter]) is not None

    @property
    def receiver(self) -> Node:
        receiver = self.arguments["self"]
        assert isinstance(receiver, Node)
        return receiver

    def node(
        self,
        value_kind: ValueKind,
        op: Op | ApiName | None = None,
        kind: Kind | None = None,
        inputs: list[Node] | None = None,
        **facts: Unpack[NodeFacts],
    ) -> Node:
        kind = kind or self.kind
        node = self.interpreter.node(
            op or ApiName(self.name), value_kind, self.site, self.arguments, self.sources, kind, inputs
        )
        node.facts |= facts | {"symbol": self.name, "is_tf2": self.is_tf2}
        if value_kind is ValueKind.TENSOR and "name" in self.arguments and not node.traced:
            name = f"{self.interpreter.name_scope}{node.constant('name')}"
            node.graph.named.setdefault(name.lower(), []).append(node)
        elif value_kind is ValueKind.TENSOR and not node.traced:
            stem = (
                f"{self.interpreter.name_scope}{self.name.rpartition('.')[2].removeprefix('reduce_')}".lower()
            )
            node.graph.unnamed.add(stem.replace("_", ""))
        return node

    def marker(self, op: Op | ApiName, **facts: Unpack[NodeFacts]) -> Node:
        """Record a call that makes no graph value of its own."""
        return self.node(ValueKind.CONTEXT, op, Kind.GRAPH, [], **facts)


Model = Callable[[TracedCall], Value | None]
Context = Callable[[InterpreterState, Node], Iterator[Value]]
_FUNCTIONS: dict[str, Model] = {}
_METHODS: dict[tuple[ValueKind, str], tuple[Model, Sequence[str]]] = {}
_ATTRIBUTES: dict[tuple[ValueKind, str], Model] = {}
_CONTEXTS: dict[str, Context] = {}


def function(*names: str) -> Callable[[Model], Model]:
    """Model these symbols, or with "data.*" a namespace. A model that returns None declines."""

    def register(model: Model) -> Model:
        _FUNCTIONS.update({canonical(name): model for name in names})
        return model

    return register


def method(
    value_kinds: ValueKind | Sequence[ValueKind], names: str, parameters: str = ""
) -> Callable[[Model], Model]:
    def register(model: Model) -> Model:
        for value_kind in [value_kinds] if isinstance(value_kinds, ValueKind) else value_kinds:
            _METHODS.update({(value_kind, name): (model, parameters.split()) for name in names.split()})
        return model

    return register


def field(value_kinds: ValueKind | Sequence[ValueKind], names: str) -> Callable[[Model], Model]:
    def register(model: Model) -> Model:
        for value_kind in [value_kinds] if isinstance(value_kinds, ValueKind) else value_kinds:
            _ATTRIBUTES.update({(value_kind, name): model for name in names.split()})
        return model

    return register


def context(*ops: str) -> Callable[[Context], Context]:
    def register(model: Context) -> Context:
        _CONTEXTS.update(dict.fromkeys(ops, model))
        return model

    return register


def model_of(name: str) -> Model | None:
    namespace = "contrib.data" if name.startswith("contrib.data.") else name.partition(".")[0]
    return _FUNCTIONS.get(name) or _FUNCTIONS.get(f"{namespace}.*")


@cache
def symbol_of(full_name: str) -> Symbol | None:
    return lookup(short_name(full_name))


def short_name(full_name: str) -> str:
    return full_name.removeprefix(_TF2) if full_name.startswith(_TF2) else tf1_name(full_name) or full_name


def bound(parameters: Sequence[str], arguments: Arguments) -> tuple[dict[str, Value], dict[str, ast.expr]]:
    names, _, _ = parameter_kinds(tuple(parameters))
    if len(arguments.positional) > len(names):
        names += tuple(map(str, range(len(arguments.positional))))
    values, sources = dict(zip(names, arguments.positional, strict=False)), {}
    values |= arguments.keywords
    for key, node in arguments.sources.items():
        sources[names[key] if isinstance(key, int) else key] = node
    return values, sources


@cache
def signature_of(full_name: str, in_tf1_code: bool) -> tuple[str, Kind, Sequence[str], bool]:
    """A function's name in the catalogue, its kind, its parameters, and whether they are TF2's."""
    symbol = symbol_of(full_name)
    name = symbol.name if symbol else short_name(full_name)
    is_tf2 = full_name.startswith(_TF2)
    parameters = symbol and (
        symbol.native_parameters if is_tf2 and symbol.native == name else symbol.parameters
    )
    # Where the two versions differ under one name, the file's dialect decides.
    differing = symbol and not full_name.startswith("tensorflow.compat.v1.") and symbol.surviving_parameters
    if differing and (is_tf2 or not in_tf1_code):
        is_tf2, parameters = True, differing
    kind = symbol.kind if symbol else Kind.PURE if is_tf2 else Kind.HOST if "Example." in name else Kind.GONE
    return name, kind, parameters or (), is_tf2


def call_function(
    interpreter: InterpreterState, full_name: str, arguments: Arguments, site: ast.AST
) -> Value:
    name, kind, parameters, is_tf2 = signature_of(
        full_name, is_tf1(interpreter.project, interpreter.frame.module)
    )
    call = TracedCall(interpreter, name, kind, site, *bound(parameters, arguments), is_tf2)
    model = model_of(name)
    if model and arguments.open:
        interpreter.escape(f"`*` or `**` hides the arguments of `tf.{name}`")
    return (model and model(call)) or _generic(call)


def _generic(call: TracedCall) -> Value:
    values = list(call.arguments.values())
    given = [leaf for v in values for leaf in leaves(v)] if call.name in _LISTING_BRANCHES else values
    start = len(call.interpreter.trace.nodes)
    results = [trace_callback(call, f) for f in given if isinstance(f, Function | Method | Partial)]
    inner = call.interpreter.trace.nodes[start:]
    graph_values = graph_values_in(*values)
    if call.kind is Kind.HOST or call.name.startswith(_PLAIN_DATA) and not graph_values:
        if any(node.value_kind is not ValueKind.SHAPE for node in graph_values):
            return call.node(ValueKind.TENSOR, kind=Kind.PURE)
        if graph_values and "nitializer" not in call.name:
            return call.node(ValueKind.SHAPE)
        is_kept = (
            call.name.endswith(("Feature", "Spec", "TensorShape"))
            or "nitializer" in call.name
            or "egularizer" in call.name
        )
        return call.node(ValueKind.OBJECT) if is_kept and not call.name.startswith("train.") else Unknown()
    node = call.node(ValueKind.TENSOR, callbacks=results, inner=inner)
    node.inputs += nodes_in(*results)
    return node


def trace_callback(call: TracedCall, callback: Value) -> Value:
    """Follow a function that an operation such as `tf.cond` or `tf.map_fn` calls while it is built."""
    interpreter = call.interpreter
    target = callback.function if isinstance(callback, Method | Partial) else callback
    if not isinstance(target, Function):
        return Unknown()
    count = len(target.node.args.args) - len(target.defaults) - isinstance(callback, Method)
    if call.name in ("py_func", "numpy_function", "py_function"):
        interpreter.lose_sight(
            [interpreter.call(callback, Arguments([Unknown() for _ in range(count)]))], "`tf.py_func`"
        )
        return Unknown()
    data = [value for value in call.arguments.values() if not isinstance(value, Function | Method | Partial)]
    given: list[Value] = [
        interpreter.node(Op.ARGUMENT, ValueKind.TENSOR, call.site, inputs=nodes_in(*data))
        for _ in range(count)
    ]
    with interpreter.recording(Control(call.site, repeats=True)):
        return interpreter.call(callback, Arguments(given))


def call_method(
    interpreter: InterpreterState, receiver: Node, name: str, arguments: Arguments, site: ast.AST
) -> Value:
    model, parameters = (
        _METHODS.get((receiver.value_kind, name)) or _METHODS.get((receiver.value_kind, "*")) or (None, ())
    )
    if (
        receiver.value_kind is ValueKind.DATASET
        and not parameters
        and (symbol := lookup(f"data.Dataset.{name}"))
    ):
        parameters = symbol.parameters or ()
    values, sources = bound(parameters, arguments)
    call = TracedCall(interpreter, f".{name}", Kind.PURE, site, {"self": receiver} | values, sources)
    if model and arguments.open:
        interpreter.escape(f"`*` or `**` hides the arguments of `.{name}`")
    if model and (result := model(call)):
        return result
    if receiver.value_kind is ValueKind.SHAPE or name in _SHAPE_METHODS:
        return call.node(ValueKind.SHAPE)
    if (
        receiver.value_kind is ValueKind.OBJECT
        and not graph_values_in(*values.values())
        and name != "__call__"
    ):
        return Unknown()
    if receiver.value_kind in (ValueKind.TENSOR, ValueKind.OBJECT) and name in (
        "__call__",
        "items",
        "values",
        "keys",
        "get",
    ):
        return call.node(ValueKind.TENSOR, kind=Kind.RANDOM if name == "__call__" else Kind.PURE)
    return call.node(ValueKind.TENSOR, kind=Kind.GRAPH)


def attribute(interpreter: InterpreterState, owner: Node, node: ast.Attribute) -> Value:
    call = TracedCall(interpreter, "attribute", Kind.PURE, node, {"self": owner, "key": Const(node.attr)}, {})
    if (model := _ATTRIBUTES.get((owner.value_kind, node.attr))) and (result := model(call)):
        return result
    if owner.value_kind is ValueKind.OBJECT:
        return Unknown()
    if owner.value_kind is ValueKind.SHAPE or node.attr in _SHAPE_ATTRIBUTES:
        return call.node(ValueKind.SHAPE)
    if owner.value_kind is ValueKind.CONFIG:
        return owner
    is_part = owner.value_kind is ValueKind.TENSOR and node.attr not in (
        "name",
        "graph",
        "device",
        "value_index",
    )
    return call.node(ValueKind.TENSOR, kind=Kind.PURE if is_part else Kind.GRAPH)


def configure(interpreter: InterpreterState, config: Node, target: ast.Attribute, value: Value) -> None:
    """`config.gpu_options.allow_growth = True`"""
    interpreter.node(
        Op.CONFIGURE, ValueKind.CONTEXT, target, {"self": config, target.attr: value}, {}, Kind.GRAPH, []
    )


@contextmanager
def entered(interpreter: InterpreterState, node: Node) -> Iterator[Value]:
    model = _CONTEXTS.get(node.op)
    node.facts.setdefault("entered", []).append(interpreter.step)
    if model is None:
        yield node
    else:
        yield from model(interpreter, node)
