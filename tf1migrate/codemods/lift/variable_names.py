"""What becomes of code that reads the name of a variable or a scope."""

from __future__ import annotations

import ast

from tf1migrate.analysis.graph.values import (
    Node,
    Role,
    Seq,
    Value,
    literal,
)
from tf1migrate.analysis.scopes import ancestors, parent
from tf1migrate.codemods.lift.blocked import Blocked
from tf1migrate.codemods.lift.shared import Shared
from tf1migrate.codemods.lift.staging import is_lazy


def plan_name_reads(shared: Shared) -> None:
    """A variable's name may only serve to pick variables, since TF2 names them differently."""
    for read, step in shared.trace.name_reads:
        around = (above for above in ancestors(read) if isinstance(above, ast.ListComp))
        picker = next(around, None)
        owner = (
            read.value.value
            if isinstance(read.value, ast.Attribute) and read.value.attr == "op"
            else read.value
        )
        values = shared.trace.values(picker) if picker else []
        is_dropped = any(
            n.op in ("variable_scope", "collection")
            for above in ancestors(read)
            for n in shared.staging.made_at.get(above, ())
        )
        if values and all(
            isinstance(v, Seq) and v.exact and all(getattr(i, "role", None) is Role.VARIABLE for i in v.items)
            for v in values
        ):
            shared.selections.add(picker or read)
        elif _only_names_an_operation(shared, read):
            labels = {literal(value) for value in shared.trace.values(read)}
            label = labels.pop() if len(labels) == 1 else None
            shared.replacements[read] = shared.string(label, read) if isinstance(label, str) else "None"
        elif all(map(_keeps_its_name, shared.trace.values(owner))) and _has_plain_scopes(shared):
            shared.keeps_names = True
            if owner is not read.value:
                shared.op_names[read] = owner
        elif not is_dropped:
            raise Blocked(step, "this uses the name of a variable or scope, which differs in TF2")


def _only_names_an_operation(shared: Shared, read: ast.Attribute) -> bool:
    """`tf.nn.relu(x, name=scope.name)`"""
    keyword = parent(read)
    if not (isinstance(keyword, ast.keyword) and keyword.arg == "name"):
        return False
    made = shared.staging.made_at.get(parent(keyword) or keyword, ())
    return bool(made) and all(node.role is Role.TENSOR for node in made)


def _keeps_its_name(variable: Value) -> bool:
    """Whether name scopes alone give a variable the name that TF1 gave it."""
    if (
        not isinstance(variable, Node)
        or variable.op != "variable"
        or is_lazy(variable)
        or "owner" in variable.facts
    ):
        return False
    leaf = variable.constant("name") or (
        "Variable" if variable.facts["symbol"] == "Variable" else "global_step"
    )
    return bool(variable.facts["name"] == f"{variable.facts['name_scope']}{leaf}")


def _has_plain_scopes(shared: Shared) -> bool:
    """TF1 numbered a scope that was opened again, and TF2 does not."""
    scopes = [node for node in shared.trace.nodes if node.op in ("variable_scope", "name_scope")]
    prefixes = {node.facts["name_scope"] for node in shared.trace.nodes if node.op == "variable"}
    labels = {node.constant("name_or_scope") or node.constant("name") for node in scopes}
    parts = {part for prefix in prefixes for part in (prefix or "").split("/") if part}
    return None not in prefixes and all(isinstance(label, str) for label in labels) and parts <= labels
