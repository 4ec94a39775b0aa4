"""Datasets and iterators.

A dataset's `facts["element"]` is its element: a structure of tuples and dicts whose leaves are
`component` nodes, or one such node where the structure is not known. A component's arguments are
its "dataset" and, where there is one, the value that it is made "of". Its `facts["path"]` holds the
positions and keys that lead to it.
"""

from __future__ import annotations

import ast
from collections.abc import Callable

from tf1migrate.analysis.interpreter.builtins import MODELS, Model
from tf1migrate.analysis.interpreter.containers import map_leaves
from tf1migrate.analysis.interpreter.ops import ApiName, Op
from tf1migrate.analysis.interpreter.state import Arguments, InterpreterState
from tf1migrate.analysis.interpreter.tensorflow import TracedCall, bound, field, function, method
from tf1migrate.analysis.interpreter.values import (
    Const,
    Control,
    Entry,
    Function,
    Map,
    Method,
    Node,
    Partial,
    Seq,
    Unknown,
    Value,
    ValueKind,
    members,
    nodes_in,
    upstream,
)
from tf1migrate.catalog.symbols import Kind
from tf1migrate.core.imports import SUPPORT

_SAME_STRUCTURE = {
    *("batch", "padded_batch", "shuffle", "repeat", "prefetch", "take", "skip", "cache", "shard", "filter"),
    *(
        "unbatch",
        "rebatch",
        "concatenate",
        "with_options",
        "shuffle_and_repeat",
        "ignore_errors",
        "bucket_by_sequence_length",
    ),
    *("batch_and_drop_remainder", "padded_batch_and_drop_remainder", "ragged_batch", "prefetch_to_device"),
    "padded_batch_with_sparse",
}
_PACK = "packing.pack"
_TRANSFORMATIONS = ("data.experimental.", "contrib.data.")
_SOURCES = (
    "Dataset",
    "from_tensor_slices",
    "from_tensors",
    "from_generator",
    "range",
    "zip",
    "list_files",
    "Counter",
)


def _dataset(call: TracedCall, like: Value | None, op: str = "") -> Node:
    """A dataset whose element has the structure of `like`."""
    dataset = call.node(ValueKind.DATASET, ApiName(op), Kind.PURE)
    dataset.facts["element"] = _components(call, dataset, like, traced=True)
    return dataset


def _components(
    call: TracedCall, dataset: Node, like: Value | None, traced: bool, source: Node | None = None
) -> Value:
    interpreter = call.interpreter

    def component(of: Value | None, path: tuple[object, ...] = ()) -> Node:
        arguments: dict[str, Value] = {"dataset": dataset, **({"of": of} if of else {})}
        node = interpreter.node(
            Op.COMPONENT, ValueKind.TENSOR, call.site, arguments, inputs=[source] if source else []
        )
        node.traced |= traced
        node.facts["path"] = path
        return node

    def convert(value: Value, path: tuple[object, ...] = ()) -> Value:
        # To tf.data a list is one tensor, and only tuples and dicts are structure.
        if isinstance(value, Seq) and value.kind == "tuple" and value.exact:
            return Seq(
                [convert(item, (*path, n)) for n, item in enumerate(value.items)],
                "tuple",
                value.fields,
                value.maker,
                control=interpreter.control,
            )
        if isinstance(value, Map) and value.exact and all(entry.certain for entry in value.entries.values()):
            entries = {
                key: Entry(entry.key, convert(entry.value, (*path, key)))
                for key, entry in value.entries.items()
            }
            return Map(entries, control=interpreter.control)
        return component(value, path)

    return convert(like) if like else component(None)


def _apply(call: TracedCall, function: Value, element: Value) -> Value:
    """Call a function as tf.data does: once, to trace it."""
    interpreter = call.interpreter
    spread = isinstance(element, Seq) and not element.fields
    outside, interpreter.tracing = interpreter.tracing, True
    try:
        with interpreter.recording(Control(call.site, repeats=False)):
            fresh = map_leaves(interpreter, element, lambda leaf: leaf)
            given = fresh.items if spread and isinstance(fresh, Seq) else [fresh]
            target = getattr(function, "function", function)
            wanted = len(getattr(getattr(getattr(target, "node", None), "args", None), "args", ()))
            wanted -= len(getattr(target, "defaults", ())) + hasattr(function, "receiver")
            if isinstance(element, Node) and wanted > 1 and not hasattr(function, "keywords"):
                given = [
                    interpreter.node(Op.ITEM, ValueKind.TENSOR, call.site, {"self": element, "key": Const(n)})
                    for n in range(wanted)
                ]
            return interpreter.call(function, Arguments(list(given)))
    finally:
        interpreter.tracing = outside


def _transform(call: TracedCall, name: str, source: Node, given: dict[str, Value]) -> Node:
    element, like = source.facts["element"], None
    function = next(
        (given[key] for key in ("map_func", "predicate", "element_length_func", "0") if key in given), None
    )
    results: list[Value] = []
    frames = len(call.interpreter.trace.frames)
    if (
        name in ("map", "map_and_batch", "flat_map", "interleave", "parallel_interleave", "filter")
        and function
    ):
        results = [like := _apply(call, function, element)]
        if isinstance(like, Seq) and like.kind == "list":
            like = Seq(like.items, "tuple", exact=like.exact)
        if name not in ("map", "map_and_batch"):
            like = (
                like.facts["element"]
                if isinstance(like, Node) and like.value_kind is ValueKind.DATASET
                else None
            )
    elif name == "bucket_by_sequence_length" and function:
        results = [_apply(call, function, element)]
    dataset = _dataset(call, element if name in _SAME_STRUCTURE else like, f"dataset.{name}")
    dataset.arguments = {**given, "self": source}
    dataset.facts["result"] = results[0] if results else None
    if isinstance(function, Function | Method | Partial):
        dataset.facts["frame"] = next(iter(call.interpreter.trace.frames[frames:]), None)
    # What a traced function captures from outside is an input of the dataset.
    dataset.inputs += [node for node in upstream(nodes_in(*results)) if not node.traced]
    return dataset


@method(ValueKind.DATASET, "*")
def _dataset_method(call: TracedCall) -> Value | None:
    name, source = call.name[1:], call.receiver
    if name in ("as_numpy_iterator", "__iter__"):
        return source
    if name == "apply":
        step = call.arguments.get("transformation_func")
        if isinstance(step, Node) and step.op.startswith(_TRANSFORMATIONS):
            dataset = _transform(call, step.op.rpartition(".")[2], source, step.arguments)
            dataset.sources, dataset.facts["applied"] = step.sources, step
            return dataset
        result = call.interpreter.call(step or Unknown(), Arguments([source]))
        return (
            result
            if isinstance(result, Node) and result.value_kind is ValueKind.DATASET
            else _dataset(call, None, "dataset.apply")
        )
    if name in ("reduce", "cardinality", "get_single_element"):
        return call.node(ValueKind.TENSOR, kind=Kind.EFFECT)
    return _transform(call, name, source, call.arguments)


@method(ValueKind.TENSOR, "batch padded_batch")
def _batch_window(call: TracedCall) -> Value | None:
    """What `window` gives to a dataset's function is itself a dataset."""
    return _dataset(call, None, "dataset.unknown") if call.interpreter.tracing else None


@function("data.*", "contrib.data.*")
def _source(call: TracedCall) -> Value | None:
    name = call.name.rpartition(".")[2]
    if name == "from_generator":
        yields = call.interpreter.call(call["generator"], Arguments(open=call.has("args")))
        dataset = _dataset(call, call["output_types" if call.has("output_types") else "output_signature"])
        dataset.facts["yields"] = yields
        return dataset
    if name == "zip":
        given = call.arguments.get("datasets") or Seq(list(call.arguments.values()), "tuple")
        return _dataset(
            call, map_leaves(call.interpreter, given, lambda d: getattr(d, "facts", {}).get("element", d))
        )
    if name.endswith(_SOURCES) or name.endswith(("_datasets", "_dataset")):
        return _dataset(call, call.arguments.get("tensors"))
    if name.startswith("get_output_"):
        return call.node(ValueKind.SHAPE, kind=Kind.PURE)
    if call.name.startswith(_TRANSFORMATIONS) and call.kind is Kind.STATE:
        return call.node(ValueKind.OBJECT, kind=Kind.PURE)
    return None


@method(ValueKind.DATASET, "make_one_shot_iterator make_initializable_iterator", "shared_name")
@function("data.make_one_shot_iterator", "data.make_initializable_iterator")
def _iterator(call: TracedCall) -> Value:
    dataset = call.arguments.get("self") or call["dataset"]
    if not (isinstance(dataset, Node) and dataset.value_kind is ValueKind.DATASET):
        call.interpreter.lose_sight([dataset], "an iterator")
        dataset = _dataset(call, None, "dataset.unknown")
    style = "one_shot" if "one_shot" in call.name else "initializable"
    return call.node(ValueKind.ITERATOR, Op.ITERATOR, Kind.GRAPH, [], style=style, dataset=dataset)


@function("data.Iterator.from_structure", "data.Iterator.from_string_handle")
def _switched_iterator(call: TracedCall) -> Value:
    style = call.name.rpartition(".from_")[2]
    types = call["output_types"]
    sources = [
        node for node in upstream(nodes_in(types)) if "element" in node.facts or "dataset" in node.facts
    ]
    dataset = (
        sources[0].facts.get("dataset", sources[0]) if sources else _dataset(call, types, "dataset.structure")
    )
    return call.node(ValueKind.ITERATOR, Op.ITERATOR, Kind.GRAPH, [], style=style, dataset=dataset)


@method(ValueKind.ITERATOR, "get_next", "name")
def _get_next(call: TracedCall) -> Value:
    """The node's `facts["element"]` is what the call returns, and each of its leaves depends on the node."""
    iterator = call.receiver
    dataset, node = (
        iterator.facts["dataset"],
        call.node(ValueKind.TENSOR, Op.GET_NEXT, Kind.EFFECT, [], iterator=iterator),
    )
    element: Value = _components(call, dataset, dataset.facts["element"], traced=False, source=node)
    node.facts["element"] = element
    return element


@field(ValueKind.ITERATOR, "initializer")
@method(ValueKind.ITERATOR, "make_initializer", "dataset name")
def _reset(call: TracedCall) -> Value | None:
    dataset = call.arguments.get("dataset") or call.receiver.facts["dataset"]
    if not (isinstance(dataset, Node) and dataset.value_kind is ValueKind.DATASET):
        return None
    return call.node(
        ValueKind.OPERATION, Op.RESET, Kind.GRAPH, [dataset], iterator=call.receiver, dataset=dataset
    )


@method(ValueKind.ITERATOR, "string_handle")
def _string_handle(call: TracedCall) -> Value:
    return call.node(ValueKind.HANDLE, Op.STRING_HANDLE, Kind.GRAPH, [], iterator=call.receiver)


@function("parse_single_example", "parse_example")
def _parse(call: TracedCall) -> Value:
    return _parsed(call, call.node(ValueKind.TENSOR), call["features"])


@function("parse_single_sequence_example")
def _parse_sequence(call: TracedCall) -> Value:
    whole = call.node(ValueKind.TENSOR)
    context, sequences = (_parsed(call, whole, call[f"{part}_features"]) for part in ("context", "sequence"))
    for feature in nodes_in(sequences):
        feature.facts["in_sequence"] = True
    return call.interpreter.seq([context, sequences], "tuple")


def _parsed(call: TracedCall, whole: Node, features: Value) -> Value:
    """A dict of `feature` nodes, each with the "spec" that it was parsed by."""
    interpreter = call.interpreter
    if not isinstance(features, Map):
        return interpreter.node(Op.ITEM, ValueKind.TENSOR, call.site, {"self": whole, "key": Unknown()})
    entries = {}
    for key, entry in features.entries.items():
        node = interpreter.node(
            Op.FEATURE, ValueKind.TENSOR, call.site, {"self": whole, "key": entry.key, "spec": entry.value}
        )
        entries[key] = Entry(entry.key, node, certain=entry.certain)
    return Map(entries, exact=features.exact, control=interpreter.control)


def _pad_sequences(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value | None:
    """Keras's function for lists. It is a node only where it is given tensors."""
    if arguments.open or not nodes_in(*arguments.values()):
        return None
    parameters = ("sequences", "maxlen", "dtype", "padding", "truncating", "value")
    return interpreter.node(
        Op.PAD_SEQUENCES, ValueKind.TENSOR, site, *bound(parameters, arguments), Kind.GRAPH
    )


MODELS.update(
    (f"{keras}.{module}.pad_sequences", _pad_sequences)
    for keras in (
        "keras",
        "tf_keras",
        "tensorflow.keras",
        "tensorflow.compat.v1.keras",
        "tensorflow.compat.v2.keras",
        "tensorflow.python.keras",
    )
    for module in ("utils", "preprocessing.sequence")
)


def _support_model(op: str, parameters: str, model: Callable[[TracedCall], Value]) -> Model:
    def called(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value:
        return model(
            TracedCall(interpreter, op, Kind.PURE, site, *bound(parameters.split(), arguments), is_tf2=True)
        )

    return called


def _slices(call: TracedCall) -> Value:
    columns = call["columns"]
    return _dataset(
        call, Seq(columns.items, "tuple", exact=columns.exact) if isinstance(columns, Seq) else None
    )


def _pack(interpreter: InterpreterState, arguments: Arguments, site: ast.AST) -> Value | None:
    if arguments.open:
        return None
    values = arguments.positional
    whole = values[0] if len(values) == 1 else interpreter.seq(values, "tuple")
    return interpreter.node(ApiName(_PACK), ValueKind.TENSOR, site, {"values": whole})


def _unpacked(call: TracedCall, element: Value | None, value_kind: ValueKind) -> Value | None:
    """What was packed for an element, with a new node for each tensor."""
    while isinstance(element, Node) and element.op == Op.COMPONENT:
        element = element.arguments.get("of")
    if not isinstance(element, Node) or element.op != _PACK:
        return None

    def renewed(leaf: Value) -> Value:
        is_tensor = isinstance(leaf, Node) and leaf.value_kind is ValueKind.TENSOR
        inputs: list[Node] | None = None if value_kind is ValueKind.TENSOR else []
        return call.node(value_kind, kind=Kind.PURE, inputs=inputs) if is_tensor else leaf

    return map_leaves(call.interpreter, element.arguments["values"], renewed)


@method(ValueKind.TENSOR, "unpack")
def _unpack(call: TracedCall) -> Value | None:
    """Outside a dataset's function, it is left as an operation that no rule knows."""
    return _unpacked(call, call.receiver, ValueKind.TENSOR) if call.interpreter.tracing else None


def _as_traced(call: TracedCall) -> Value:
    element = getattr(call["dataset"], "facts", {}).get("element")
    return _unpacked(call, element, ValueKind.SHAPE) or call.node(ValueKind.SHAPE, inputs=[])


def _like_given(call: TracedCall) -> Value:
    """A dataset with the elements of those that it is made from."""
    given = nodes_in(*call.arguments.values())
    return _dataset(call, given[0].facts.get("element") if given else None)


MODELS.update(
    {
        f"{SUPPORT}.joins.Turns": _support_model("dataset.turns", "source", _like_given),
        f"{SUPPORT}.joins.joined": _support_model("data.joined", "threads", _like_given),
        f"{SUPPORT}.{_PACK}": _pack,
        f"{SUPPORT}.packing.traced": _support_model("packing.traced", "dataset", _as_traced),
        f"{SUPPORT}.pipelines.slices": _support_model("data.slices", "columns", _slices),
        f"{SUPPORT}.pipelines.fixed_length_records": _support_model(
            "data.FixedLengthRecordDataset", "filenames record_bytes", lambda call: _dataset(call, None)
        ),
        f"{SUPPORT}.pipelines.padded_batch": _support_model(
            "data.experimental.padded_batch_with_sparse",
            "batch_size",
            lambda call: call.node(ValueKind.OBJECT),
        ),
    }
)


@function("decode_csv")
def _decode_csv(call: TracedCall) -> Value:
    defaults = call["record_defaults"]
    is_counted = isinstance(defaults, Seq) and defaults.exact
    return call.node(ValueKind.TENSOR, length=len(members(defaults)) if is_counted else None)


@function("nest.map_structure", "contrib.framework.nest.map_structure")
def _map_structure(call: TracedCall) -> Value | None:
    if "1" in call.arguments or not isinstance(call["0"], Seq | Map):
        return call.node(ValueKind.TENSOR, kind=Kind.PURE) if nodes_in(*call.arguments.values()) else None
    return map_leaves(
        call.interpreter, call["0"], lambda leaf: call.interpreter.call(call["func"], Arguments([leaf]))
    )
