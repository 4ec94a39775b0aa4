"""What becomes of code that reads the name of a variable or a scope."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import (
    Node,
    Seq,
    Value,
    ValueKind,
    literal,
    members,
)
from tf1migrate.analysis.scopes import ancestors, parent
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import is_lazy
from tf1migrate.codemods.sessions.plan.shared import Shared
from tf1migrate.codemods.sessions.templates import string


def plan_name_reads(shared: Shared) -> None:
    """TF2 names variables differently, so a name may pick variables, or be one that can be spelled out."""
    for read, step in shared.trace.name_reads:
        picker = next((above for above in ancestors(read) if isinstance(above, ast.ListComp)), None)
        through_op = isinstance(read.value, ast.Attribute) and read.value.attr == "op"
        owner = getattr(read.value, "value", read.value) if through_op else read.value
        labels = {literal(value) for value in shared.trace.values(read)}
        label = labels.pop() if len(labels) == 1 else None
        if picker and all(map(_is_variable_list, shared.trace.values(picker))):
            shared.selections.add(picker)
        elif _only_names_an_operation(shared, read):
            shared.replacements[read] = string(label) if isinstance(label, str) else "None"
        elif all(map(_keeps_its_name, shared.trace.values(owner))) and _has_plain_scopes(shared):
            shared.keeps_names = True
            shared.op_names |= {read: owner} if through_op else {}
        elif _is_dropped(shared, read):
            continue
        elif isinstance(label, str):
            shared.replacements[read] = string(label)
        else:
            raise Obstacle.VARIABLE_NAMES.at(
                step, "this uses the name of a variable or scope, which differs in TF2"
            )


def _is_variable_list(value: Value) -> bool:
    is_known = isinstance(value, Seq) and value.exact
    return is_known and all(
        getattr(item, "value_kind", None) is ValueKind.VARIABLE for item in members(value)
    )


def _is_dropped(shared: Shared, read: ast.Attribute) -> bool:
    """Whether it is part of a call that goes. A summary's tag has been worked out already."""
    made = (node for above in ancestors(read) for node in shared.staging.made_at.get(above, ()))
    return any(node.op in (Op.VARIABLE_SCOPE, Op.COLLECTION, Op.SUMMARY) for node in made)


def _only_names_an_operation(shared: Shared, read: ast.Attribute) -> bool:
    """`tf.nn.relu(x, name=scope.name)`"""
    keyword = parent(read)
    if not (isinstance(keyword, ast.keyword) and keyword.arg == "name"):
        return False
    made = shared.staging.made_at.get(parent(keyword) or keyword, ())
    return bool(made) and all(node.value_kind is ValueKind.TENSOR for node in made)


def _keeps_its_name(variable: Value) -> bool:
    """Whether name scopes alone give a variable the name that TF1 gave it."""
    if (
        not isinstance(variable, Node)
        or variable.op != Op.VARIABLE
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
    scopes = [node for node in shared.trace.nodes if node.op in (Op.VARIABLE_SCOPE, "name_scope")]
    prefixes = {node.facts["name_scope"] for node in shared.trace.nodes if node.op == Op.VARIABLE}
    labels = {node.constant("name_or_scope") or node.constant("name") for node in scopes}
    parts = {part for prefix in prefixes for part in (prefix or "").split("/") if part}
    return None not in prefixes and all(isinstance(label, str) for label in labels) and parts <= labels
