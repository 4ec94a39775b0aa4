"""Fit a call's arguments to another signature, touching only those that must change."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping, Sequence

from tf1migrate.analysis.module import Module
from tf1migrate.catalog.symbols import Symbol, bind, parameter_kinds
from tf1migrate.core.splices import Span, Splice, insert, replace

_FILLER = r"(?:\s|\\\n|#.*\n)*"
_SEPARATOR = re.compile(rf"(?:\s|\\\n|#.*\n|\))*?([,(]){_FILLER}")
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
    module: Module,
    call: ast.Call,
    targets: Mapping[ast.expr, str | None],
    parameters: Sequence[str],
    extra: Mapping[str, str],
) -> list[Splice] | None:
    """Give each argument to its target parameter, drop those with none, and append `extra` keywords.

    None if that would lose a comment.
    """
    edits: list[Splice] = []
    positional, rest, _ = parameter_kinds(tuple(parameters))
    is_in_place = True
    written: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]

    def separator(position: int) -> re.Match[str]:
        end = module.span(written[position - 1] if position else call.func).end
        found = _SEPARATOR.match(module.text, end)
        assert found is not None
        return found

    for position, argument in enumerate(written):
        target = targets[argument.value if isinstance(argument, ast.keyword) else argument]
        if target is None:
            span = Span(separator(position).start(1), module.span(argument).end)
            gone = module.text[span.start : span.end]
            if position == 0 or "#" in gone or "(" in gone:
                return None
            edits.append(replace(span))
            is_in_place = False
        elif isinstance(argument, ast.keyword):
            if target != argument.arg:
                start = module.span(argument).start
                edits.append(replace(Span(start, start + len(argument.arg or "")), target))
        else:
            is_in_place &= positional[position] == target if position < len(positional) else rest is not None
            if not is_in_place:
                edits.append(insert(separator(position).end(), f"{target}="))
    if extra:
        end, closing = module.span(written[-1] if written else call.func).end, module.span(call).end - 1
        before = re.sub(r"#.*", "", module.text[end:closing])
        lead = "" if not written else " " if "," in before else ", "
        code = ", ".join(f"{name}={value}" for name, value in extra.items())
        edits.append(insert(closing, lead + code.replace("'", module.quote)))
    return edits
