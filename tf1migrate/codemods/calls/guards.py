"""Symbols whose TF2 function gives the same results only for some arguments, or only eagerly."""

from __future__ import annotations

import ast

from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.calls.flows import reached, sources
from tf1migrate.codemods.calls.lookup import is_initialized_by_hand
from tf1migrate.codemods.calls.use import Use
from tf1migrate.codemods.calls.vocabulary import uses_name

# Arguments that TF2 dropped, with the values for which that changes no result.
_IDLE_VALUES: dict[str, tuple[object, ...]] = {
    "use_cudnn_on_gpu": (True, False),
    "validate_indices": (True, False),
    "optimize": (True, False),
    "back_prop": (True,),
    "verify_shape": (False,),
    "use_resource": (True,),
    "partition_strategy": ("mod", "div"),  # `allows` has ruled out shards
}
_SHARDED = ("nn.embedding_lookup", "nn.embedding_lookup_sparse", "nn.nce_loss", "nn.sampled_softmax_loss")


def is_idle(parameter: str, value: ast.expr) -> bool:
    """Whether an argument that the TF2 function lacks can simply go."""
    return isinstance(value, ast.Constant) and value.value in (None, *_IDLE_VALUES.get(parameter, ()))


def allows(name: str, use: Use) -> bool:
    """Whether this use of the symbol with this canonical name may take its native form."""
    arguments = use.arguments or {}
    if name in ("lookup.StaticHashTable", "lookup.StaticVocabularyTable") and use.call:
        return not is_initialized_by_hand(use.file, use.call)
    if name in ("cond", "while_loop"):
        return use.call is None  # a handler has seen the call, and found no exact form
    if name == "name_scope":
        return use.arguments is None  # a handler has seen these arguments, and found no exact form
    if name == "Variable":
        # Fetched beside an update, a TF1 variable shows the new value; a TF2 one may show either.
        return use.call is None or not use.file.graph_mode
    if name == "train.Checkpoint" or name.startswith("keras.optimizers."):
        return not use.file.graph_mode
    if name == "device" and use.file.graph_mode:
        # TF2 takes no device function.
        return use.arguments is not None and all(_is_text(use, value) for value in arguments.values())
    if name in _SHARDED and use.arguments is None:
        return False  # passed on, it may be given shards anywhere
    if name in _SHARDED or name == "nn.safe_embedding_lookup_sparse":
        strategy = getattr(arguments.get("partition_strategy"), "value", "mod" if name in _SHARDED else "div")
        return strategy == "div" or not _may_be_sharded(use, next(iter(arguments.values()), None))
    return True


def _is_text(use: Use, node: ast.expr | None, follows_names: bool = True) -> bool:
    if isinstance(node, ast.Name) and follows_names:
        return all(_is_text(use, value, False) for value in _values(use, node))
    if isinstance(node, ast.IfExp):
        return all(_is_text(use, branch, follows_names) for branch in (node.body, node.orelse))
    is_format = isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "format"
    is_of_tensor = (
        isinstance(node, ast.Attribute) and node.attr == "device" and ast.unparse(node) != "self.device"
    )
    return is_format or is_of_tensor or isinstance(node, ast.Constant | ast.JoinedStr | ast.BinOp)


def _values(use: Use, node: ast.expr | None) -> list[ast.expr | None]:
    """What is assigned to a name; None for each binding of another sort."""
    owner = isinstance(node, ast.Name) and use.file.module.index.scope_of(node).owner(node.id)
    if not owner or not isinstance(node, ast.Name):
        return [node]
    statements = map(parent, owner.bindings[node.id])
    return [statement.value if isinstance(statement, ast.Assign) else None for statement in statements]


def _may_be_sharded(use: Use, table: ast.expr | None) -> bool:
    project = use.file.names.project
    values = [value for _, value in reached(use.file, table, sources)] if table else []
    if any(isinstance(v, ast.List | ast.Tuple | ast.ListComp) and not _has_one_item(v) for v in values):
        return True
    if any(isinstance(v, ast.Call) and getattr(v.func, "attr", "") in ("split", "unstack") for v in values):
        return True
    return uses_name(project, r"\w*partitione\w*")


def _has_one_item(node: ast.expr) -> bool:
    return isinstance(node, ast.List | ast.Tuple) and len(node.elts) == 1
