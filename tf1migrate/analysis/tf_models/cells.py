"""Recurrent cells, and the functions that run them over a sequence.

A cell only holds settings. The layer that first runs it owns its variables, since TF1 made them there.
A state is one node, whatever its structure.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.tensorflow import TracedCall, field, function, method, trace_callback
from tf1migrate.analysis.interpreter.values import (
    Choice,
    Const,
    Node,
    Seq,
    Unknown,
    Value,
    ValueKind,
    graph_values_in,
    members,
    nodes_in,
)
from tf1migrate.analysis.tf_models.layers import (
    given_scope,
    hand_to_maker,
    has_same_settings,
    new_layer,
    with_names,
)
from tf1migrate.analysis.tf_models.variables import find_shared, new_variable, reuse_of
from tf1migrate.catalog.symbols import Kind

# The kind of each cell, and the name of its scope.
_CELLS = {
    "BasicLSTMCell": ("lstm", "basic_lstm_cell"),
    "LSTMCell": ("lstm", "lstm_cell"),
    "GRUCell": ("gru", "gru_cell"),
    "BasicRNNCell": ("simple", "basic_rnn_cell"),
}
# The dense layers inside each kind, and what TF1 put before the names of their variables.
_DENSE = {
    "lstm": {"gates": ""},
    "gru": {"gates": "gates/", "candidate": "candidate/"},
    "simple": {"dense": ""},
}
_WRAPPER = ("cell", "input_keep_prob", "output_keep_prob", "state_keep_prob", "variational_recurrent")
KEEP_PROBS = _WRAPPER[1:3]


class CellPlace(NamedTuple):
    """Where a cell sits inside another. Either part is None if it is not known."""

    cell: Node
    path: str | None  # of Python attributes, each followed by a dot
    scope: str | None


@function(*(f"nn.rnn_cell.{name}" for name in _CELLS))
def _cell(call: TracedCall) -> Value:
    return new_layer(call, Op.CELL, _CELLS[call.name.rpartition(".")[2]][0])


@function("nn.rnn_cell.DropoutWrapper")
def _dropout_wrapper(call: TracedCall) -> Value | None:
    call = with_names(call, {str(number): name for number, name in enumerate(_WRAPPER)})
    return new_layer(call, Op.CELL, "dropout") if state_form(call["cell"]) else None


@function("nn.rnn_cell.MultiRNNCell")
def _stack(call: TracedCall) -> Value | None:
    cells = call["cells"]
    is_flat = isinstance(cells, Seq) and all(state_form(cell) in ("pair", "tensor") for cell in cells.items)
    return new_layer(call, Op.CELL, "stack") if is_flat and members(cells) else None


def state_form(cell: Value) -> str | None:
    """One of "tensor", "pair" and "stack"; None for what is no cell."""
    if isinstance(cell, Choice):
        forms = set(map(state_form, cell.options))
        return forms.pop() if len(forms) == 1 else None
    if not (isinstance(cell, Node) and cell.op == Op.CELL):
        return None
    if cell.facts["layer_kind"] == "dropout":
        return state_form(cell.arguments["cell"])
    return {"lstm": "pair", "stack": "stack"}.get(cell.facts["layer_kind"], "tensor")


def places(cell: Value, path: str | None = "cell.", scope: str | None = "") -> Iterator[CellPlace]:
    """A cell, and all the cells inside it."""
    if isinstance(cell, Choice):
        for option in cell.options:
            yield from places(option, None, scope)
        return
    assert isinstance(cell, Node)
    yield CellPlace(cell, path, scope)
    if cell.facts["layer_kind"] == "dropout":
        yield from places(cell.arguments["cell"], None if path is None else f"{path}cell.", scope)
    elif isinstance(cells := cell.arguments.get("cells"), Seq):
        for number, inner in enumerate(cells.items):
            if cells.exact and scope is not None:
                yield from places(inner, path and f"{path}cells[{number}].", f"multi_rnn_cell/cell_{number}/")
            else:
                yield from places(inner, None, None)


@function("nn.dynamic_rnn", "nn.static_rnn")
def _rnn(call: TracedCall) -> Value | None:
    if not (state_form(call["cell"]) and isinstance(call.site, ast.Call)):
        return None
    return _result(call, [_layer_for(call, "cell", _scope_of(call, "rnn"))])


@function("nn.bidirectional_dynamic_rnn", "nn.static_bidirectional_rnn")
def _bidirectional_rnn(call: TracedCall) -> Value | None:
    """Two layers in one call. The first is recorded at the function's name."""
    if not (state_form(call["cell_fw"]) and state_form(call["cell_bw"]) and isinstance(call.site, ast.Call)):
        return None
    scope = _scope_of(call, "bidirectional_rnn")
    forward = _layer_for(replace(call, site=call.site.func), "cell_fw", scope and f"{scope}/fw")
    return _result(call, [forward, _layer_for(call, "cell_bw", scope and f"{scope}/bw")])


def _scope_of(call: TracedCall, default: str) -> str | None:
    return given_scope(call.interpreter, call["scope"] if call.has("scope") else Const(default))


def _result(call: TracedCall, layers: list[Node]) -> Node:
    cells = [place.cell for layer in layers for place in places(call[layer.facts["parameter"]])]
    data = [value for name, value in call.arguments.items() if not name.startswith(("cell", "scope"))]
    data += _settings_of(call, cells)
    inputs = [*nodes_in(*data), *(variable for layer in layers for variable in layer.facts["used"])]
    result = call.node(ValueKind.TENSOR, Op.LAYER, Kind.PURE, inputs, layer=layers[-1], layers=layers)
    for one in (*layers, *cells):
        one.facts["calls"].append(result)
    return result


def _settings_of(call: TracedCall, cells: list[Node]) -> list[Value]:
    """What a call of these cells evaluates besides its arguments."""
    tracer = replace(call, arguments={"inputs": call["inputs"]})
    shares = [cell.arguments[name] for cell in cells for name in KEEP_PROBS if name in cell.arguments]
    return shares + [trace_callback(tracer, cell.arguments.get("activation", Const(None))) for cell in cells]


def _layer_for(call: TracedCall, parameter: str, name: str | None) -> Node:
    interpreter, found = call.interpreter, list(places(call[parameter]))
    shared = interpreter.graphs[-1].shared
    new = _unbuilt(found)
    own_reuse = (reuse_of(place.cell.arguments.get("reuse", Const(None))) for place in new)
    reuse = next(filter(None, own_reuse), interpreter.variable_scope.reuse)
    first = shared.get(name or "")
    if first and reuse and _runs_alike(first, parameter, found) and find_shared(call, name, reuse):
        for place in new:
            place.cell.facts["is_replaced"] = True
        return first
    if new and find_shared(call, name, reuse) or any("is_replaced" in place.cell.facts for place in new):
        interpreter.escape("this reuses the variables of a cell that has other settings")
    kept = {key: source for key, source in call.sources.items() if key.startswith(("cell", "scope"))}
    layer = new_layer(replace(call, sources=kept), Op.WEIGHTS, "rnn", name)
    for place in new:
        _build(call, layer, place, name)
    used = dict.fromkeys(variable for place in found for variable in place.cell.facts["variables"])
    layer.facts |= {
        "parameter": parameter,
        "used": list(used),
        "stem": parameter.replace("cell", "rnn_layer"),
    }
    if new:
        shared[name or ""] = layer
    return layer


def _unbuilt(found: list[CellPlace]) -> list[CellPlace]:
    return [p for p in found if p.cell.facts["layer_kind"] in _DENSE and not p.cell.facts["variables"]]


def _runs_alike(layer: Node, parameter: str, found: list[CellPlace]) -> bool:
    """Whether a layer computes what these cells would, given its variables."""
    if layer.facts.get("parameter") != parameter:
        return False
    old = [place.cell for place in places(layer.arguments[parameter])]
    return len(old) == len(found) and all(map(_is_same_cell, old, (place.cell for place in found)))


def _is_same_cell(old: Node, new: Node) -> bool:
    if old is new:
        return True
    if old.facts["symbol"] != new.facts["symbol"] or new.facts["variables"]:
        return False
    names = (old.arguments.keys() | new.arguments.keys()) - {"cell", "cells", "reuse", "num_units"}
    return has_same_settings(old, new, [n for n in names if not (is_fed(old, n) and is_fed(new, n))])


def is_fed(cell: Node, parameter: str) -> bool:
    """Whether a share to keep is a tensor, which each step then sets anew."""
    return parameter in KEEP_PROBS and bool(graph_values_in(cell.arguments.get(parameter, Const(None))))


def _build(call: TracedCall, owner: Node, place: CellPlace, scope: str | None) -> None:
    cell, variables = place.cell, []
    if cell.facts["variables"]:
        return  # a stack may hold one cell several times
    cell.facts["initializing_scope"] = call.interpreter.variable_scope.initializer
    label = cell.constant("name") or _CELLS[cell.facts["symbol"].rpartition(".")[2]][1]
    is_named = scope is not None and place.scope is not None and isinstance(label, str)
    for dense, prefix in _DENSE[cell.facts["layer_kind"]].items():
        for part in ("kernel", "bias"):
            name = f"{scope}/{place.scope}{label}/{prefix}{part}".lstrip("/") if is_named else None
            path = "" if place.path is None else f"{place.path}{dense}.{part}"
            variables.append(new_variable(call, name, True, owner=owner, part=path))
    cell.facts["variables"] = variables
    if owner is not cell:
        owner.facts["variables"] += variables


def call_cell(call: TracedCall) -> Value | None:
    """`cell(inputs, state)`. The cell owns its variables, as a layer object does."""
    cell, interpreter = call.receiver, call.interpreter
    found = list(places(cell, "", ""))
    if state_form(cell) == "stack" or call.arguments.keys() != {"self", "inputs", "state"}:
        return None
    new = _unbuilt(found)
    taken = {None, *(variable.facts["name"] for variable in interpreter.variables())} if new else set()
    for place in new:
        _build(call, cell, place, interpreter.variable_scope.name)
        may_reuse = interpreter.variable_scope.reuse or place.cell.constant("reuse")
        for variable in place.cell.facts["variables"]:
            if may_reuse and variable.facts["name"] in taken or "is_replaced" in place.cell.facts:
                interpreter.escape("a scope has this cell reuse the variables of another")
            hand_to_maker(interpreter, variable, cell)
    data = [call["inputs"], call["state"], *_settings_of(call, [place.cell for place in found])]
    inputs = [*nodes_in(*data), *(v for place in found for v in place.cell.facts["variables"])]
    result = call.node(ValueKind.TENSOR, Op.LAYER, Kind.PURE, inputs, layer=cell)
    for place in found:
        place.cell.facts["calls"].append(result)
    return result


@method(ValueKind.LAYER, "zero_state", "batch_size dtype")
def _zero_state(call: TracedCall) -> Value | None:
    if not state_form(call.receiver):
        return None
    return call.node(ValueKind.TENSOR, Op.ZERO_STATE, Kind.PURE, nodes_in(call["batch_size"]))


@field(ValueKind.LAYER, "state_size")
def _state_size(call: TracedCall) -> Value | None:
    return Unknown() if state_form(call.receiver) in ("tensor", "pair") else None


@function("nn.rnn_cell.LSTMStateTuple")
def _state_tuple(call: TracedCall) -> Value:
    if graph_values_in(*call.arguments.values()):
        return call.node(ValueKind.TENSOR, Op.STATE_TUPLE, Kind.PURE)
    call.marker(Op.STATE_TUPLE)
    return Unknown()


@function("contrib.seq2seq.sequence_loss", "contrib.legacy_seq2seq.sequence_loss_by_example")
def _sequence_loss(call: TracedCall) -> Value | None:
    return None if call.has("softmax_loss_function") else call.node(ValueKind.TENSOR, kind=Kind.PURE)
