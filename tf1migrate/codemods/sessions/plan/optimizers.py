"""Whether Keras' optimizers compute what a program's did, and keep all that it uses of them."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, Seq, ValueKind, nodes_in, upstream
from tf1migrate.analysis.tf_models.slots import kind_of
from tf1migrate.codemods.sessions.facts import saved_variables
from tf1migrate.codemods.sessions.plan.binding_time import UPDATES, Staging
from tf1migrate.codemods.sessions.plan.restarts import stale_variables

_LOOKUPS = (
    *("gather", "gather_nd", "batch_gather", "nn.nce_loss", "nn.sampled_softmax_loss"),
    *("nn.embedding_lookup", "nn.embedding_lookup_sparse", "nn.safe_embedding_lookup_sparse"),
)
_DENSE = (Op.LAYER, "linalg.matmul", "transpose", "reshape")  # no sparse gradient comes back through these


def keras_will_do(staging: Staging) -> bool:
    """One answer for the whole program, since a flag may pick any of its optimizers for one step."""
    trace = staging.trace
    listed = (v for node in trace.nodes for v in (*saved_variables(node), *node.facts.get("members", ())))
    restarted = (thing for run in trace.runs for thing in stale_variables(staging, run))
    if any("slot" in v.facts for v in nodes_in(*listed)) or any(t.op == Op.OPTIMIZER for t in restarted):
        return False
    updates = [node for node in trace.nodes if node.op in UPDATES]
    return all(_is_exact(node, updates) for node in trace.nodes if node.op == Op.OPTIMIZER)


def rate_varies(optimizer: Node) -> bool:
    return bool(nodes_in(optimizer.arguments.get("learning_rate", Seq([]))))


def _is_exact(optimizer: Node, updates: list[Node]) -> bool:
    kind, own = kind_of(optimizer), [update for update in updates if update.facts["optimizer"] is optimizer]
    if kind == "RMSProp" or kind == "Momentum" and rate_varies(optimizer):
        return False  # Keras starts the mean square at 0, and scales each gradient, not their sum
    if len({frozenset(update.facts["variables"]) for update in own}) > 1:
        return False  # a Keras optimizer serves only the variables of its first step
    return kind == "GradientDescent" or not any(map(_may_be_sparse, own))


def _may_be_sparse(update: Node) -> bool:
    """TF1 moved only the rows in use, and added up the gradients of a row that is looked up twice."""
    if any(variable.facts.get("part", "").endswith("embeddings") for variable in update.facts["variables"]):
        return True
    nodes = upstream([update])
    tables = [source for node in nodes if node.op in _LOOKUPS for source in node.inputs]
    sources = upstream(tables, (node for node in nodes if node.op in _DENSE))
    return any(source.value_kind is ValueKind.VARIABLE for source in sources)
