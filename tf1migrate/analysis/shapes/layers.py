"""Specs of what layers and recurrent cells return."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.values import Node, Seq, Value
from tf1migrate.analysis.shapes.infer import infers, operand, spec_of
from tf1migrate.analysis.shapes.spec import NestedSpec, Spec

_STATE = Spec("float32", (None, None))  # the lift refuses cells of any other dtype


@infers("layer plain_layer dropout")
def _layer(node: Node) -> NestedSpec:
    if "layers" in node.facts:
        return _recurrent(node)
    if "state" in node.arguments:
        return _STATE, _state(node.facts["layer"])
    layer, given = node.facts.get("layer", node), operand(node, "inputs")
    kind = layer.facts.get("layer_kind", node.facts["symbol"])
    is_typed = "float" in (given.dtype or "") and kind not in ("embedding", "sequential")
    dtype = given.dtype if is_typed and "dtype" not in layer.arguments else None
    if kind.endswith("flatten") or kind.startswith("global_"):
        return Spec(dtype, (None, None))
    keeps_rank = given.rank is not None and kind not in ("embedding", "sequential", "reshape")
    return Spec(dtype, (None,) * (given.rank or 0) if keeps_rank else None)


def _recurrent(node: Node) -> NestedSpec:
    states = tuple(_state(node.arguments[layer.facts["parameter"]]) for layer in node.facts["layers"])
    if "static" in node.facts["symbol"]:
        return (None, *states)
    outputs = Spec("float32", (None, None, None))
    return (outputs, *states) if len(states) == 1 else ((outputs, outputs), states)


@infers("zero_state")
def _zero_state(node: Node) -> NestedSpec:
    return _state(node.arguments["self"])


@infers("state_tuple")
def _state_tuple(node: Node) -> NestedSpec:
    return spec_of(node.arguments["c"]), spec_of(node.arguments["h"])


def _state(cell: Value) -> NestedSpec:
    if not isinstance(cell, Node):
        return None
    if "cell" in cell.arguments:
        return _state(cell.arguments["cell"])
    if isinstance(cells := cell.arguments.get("cells"), Seq):
        return tuple(map(_state, cells.items)) if cells.exact else None
    return (_STATE, _STATE) if cell.facts["layer_kind"] == "lstm" else _STATE
