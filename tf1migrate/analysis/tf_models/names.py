"""Tensors that a program feeds, fetches or looks up by the names that it gave them."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.tensorflow import TracedCall, method
from tf1migrate.analysis.interpreter.values import Graph, Node, Value, ValueKind, literal
from tf1migrate.catalog.symbols import lookup

# With the names of its functions, these are what TF1 called the operations that were given no name.
_DEFAULT_NAMES = ("sub", "mul", "truediv", "const", "mean", "sum", "relu", "softmax", "neg", "init", "save")


def tensor_named(graph: Graph, value: Value) -> Node | None:
    """The tensor that a text such as "layer/out:0" means, unless TF1 may have numbered its name."""
    text = literal(value)
    if not isinstance(text, str) or not text.endswith(":0"):
        return None
    name = text.removesuffix(":0")
    leaf = name.rpartition("/")[2].lower()
    found = graph.named.get(name.lower(), [])
    if len(found) != 1 or leaf in _DEFAULT_NAMES or lookup(leaf) or name.lower() in graph.names:
        return None
    return found[0] if found[0].value_kind is ValueKind.TENSOR else None


@method(ValueKind.GRAPH, "get_tensor_by_name", "name")
def _get_tensor(call: TracedCall) -> Value | None:
    if found := tensor_named(call.receiver.facts["graph"], call["name"]):
        call.marker(Op.BY_NAME, of=found)
    return found
