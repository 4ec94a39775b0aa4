"""Embeddings that are looked up inside a recurrent loop.

TF1 gave such a table a sparse gradient, and TF2's loops give it a dense one. Plain descent, Adagrad and Adam
treat the two alike. Other optimizers and clipping do not.
"""

from __future__ import annotations

import ast

from tf1migrate.analysis.origins import called_word, given
from tf1migrate.analysis.points_to.values import Sort
from tf1migrate.analysis.scopes import ancestors
from tf1migrate.codemods.calls.vocabulary import uses_name
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import Draft

_REASON = "this may be trained inside a loop, where TF2 makes the gradient of an embedding dense"
_LOOPS = ("while_loop", "scan", "map_fn", "foldl", "foldr", "CustomHelper")
_LOOKING_UP = ("EmbeddingWrapper", "ScheduledEmbeddingTrainingHelper")
_LOOKUPS = (
    *("embedding_lookup", "embedding_lookup_sparse", "embedding_lookup_unique", "embed_sequence"),
    *("safe_embedding_lookup_sparse", "sparse_read", "nce_loss", "sampled_softmax_loss"),
)
# A sparse gradient passes through `concat`, `cast`, `cond` and more, so any computed tensor may be a table.
_TABLES = {Sort.VARIABLE, Sort.TENSOR, Sort.SINGLE}
_TELLS_THEM_APART = (
    r"\w*Momentum\w*|\w*RMSProp\w*|\w*Adadelta\w*|\w*Ftrl\w*|LazyAdam\w*|Nadam\w*|AdamWOptimizer"
    r"|clip_by_\w*|clip_gradient\w*|global_norm|IndexedSlices"
)


def check_loop_lookups(draft: Draft) -> None:
    calls = [
        call for call in draft.roles.calls if called_word(call) in _LOOKING_UP or _is_lookup(draft, call)
    ]
    if not calls or not uses_name(draft.project, _TELLS_THEM_APART):
        return
    looped = _run_in_loops(draft)
    for call in calls:
        if called_word(call) in _LOOKING_UP or not looped.isdisjoint(ancestors(call)):
            draft.refuse(Obstacle.GRADIENTS, call, _REASON)


def _is_lookup(draft: Draft, call: ast.Call) -> bool:
    if called_word(call) in ("gather", "gather_nd"):
        return not _TABLES.isdisjoint(draft.facts.sorts(given(call, 0, "params")))
    return called_word(call) in _LOOKUPS


def _run_in_loops(draft: Draft) -> set[ast.AST]:
    """The bodies of loops, the steps of cells, and all the functions that those call."""
    facts = draft.facts
    loops = (call for call in draft.roles.calls if called_word(call) in _LOOPS)
    found: set[ast.AST] = {body for loop in loops for body in facts.callbacks.get(loop, ())}
    found.update(s for node in draft.roles.nodes if isinstance(node, ast.ClassDef) for s in _cell_steps(node))
    return facts.with_callees(found)


def _cell_steps(definition: ast.ClassDef) -> list[ast.FunctionDef]:
    """A cell is a class whose instances are called with inputs and a state, whatever its base."""
    methods = [statement for statement in definition.body if isinstance(statement, ast.FunctionDef)]
    is_cell = any(method.name == "state_size" for method in methods)
    return [
        method
        for method in methods
        if method.name in ("call", "__call__", "step")
        and (is_cell or "state" in [parameter.arg for parameter in method.args.args[2:]])
    ]
