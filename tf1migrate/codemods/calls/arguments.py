"""Fit a call's arguments to another signature, touching only those that must change."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence

from tf1migrate.catalog.symbols import Symbol, bind, parameter_kinds
from tf1migrate.core.edits import Append, Edit, Remove, Rename

# The order before TF 1.0. TF 1.15 refuses such calls, so they can mean nothing else.
_OLD_ORDER = {
    "concat": ("axis", "values", "name"),
    "split": ("axis", "num_or_size_splits", "value", "name"),
    "nn.softmax_cross_entropy_with_logits": ("logits", "labels", "dim", "name"),
    "nn.sigmoid_cross_entropy_with_logits": ("logits", "labels", "name"),
    "nn.sparse_softmax_cross_entropy_with_logits": ("logits", "labels", "name"),
}


def bound_arguments(symbol: Symbol, call: ast.Call) -> dict[str, ast.expr] | None:
    """A call's arguments under the names that TF 1.15 has for them."""
    parameters = symbol.parameters
    if symbol.name in _OLD_ORDER and call.args:
        first = call.args[0].operand if isinstance(call.args[0], ast.UnaryOp) else call.args[0]
        is_axis = isinstance(first, ast.Constant) and type(first.value) is int
        if is_axis or symbol.name.startswith("nn.") and not isinstance(first, ast.Constant):
            parameters = _OLD_ORDER[symbol.name]
    bound = bind(parameters, call)
    if not symbol.respelled:
        return bound
    return bound and {symbol.respelled.get(name, name): value for name, value in bound.items()}


def refit(
    call: ast.Call,
    targets: Mapping[ast.expr, str | None],
    parameters: Sequence[str],
    extra: Mapping[str, str] = {},
) -> list[Edit]:
    """Give each argument to its target parameter, drop those with none, and append `extra` keywords."""
    edits: list[Edit] = []
    positional, rest, _ = parameter_kinds(tuple(parameters))
    is_in_place = True
    written: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    for position, argument in enumerate(written):
        target = targets[argument.value if isinstance(argument, ast.keyword) else argument]
        if target is None:
            edits.append(Remove(argument))
            is_in_place = False
        elif isinstance(argument, ast.keyword):
            if target != argument.arg:
                edits.append(Rename(argument, target))
        else:
            is_in_place &= positional[position] == target if position < len(positional) else rest is not None
            if not is_in_place:
                edits.append(Rename(argument, f"{target}="))
    if extra:
        code = ", ".join(f"{name}={value}" for name, value in extra.items())
        edits.append(Append(call, code.replace("'", '"')))
    return edits
