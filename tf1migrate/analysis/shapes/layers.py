"""Specs of what layers return."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.values import Node
from tf1migrate.analysis.shapes.infer import infers, operand
from tf1migrate.analysis.shapes.spec import NestedSpec, Spec


@infers("layer plain_layer dropout")
def _layer(node: Node) -> NestedSpec:
    layer, given = node.facts.get("layer", node), operand(node, "inputs")
    kind = layer.facts.get("layer_kind", node.facts["symbol"])
    is_typed = "float" in (given.dtype or "") and kind not in ("embedding", "sequential")
    dtype = given.dtype if is_typed and "dtype" not in layer.arguments else None
    if kind.endswith("flatten") or kind.startswith("global_"):
        return Spec(dtype, (None, None))
    keeps_rank = given.rank is not None and kind not in ("embedding", "sequential", "reshape")
    return Spec(dtype, (None,) * (given.rank or 0) if keeps_rank else None)
