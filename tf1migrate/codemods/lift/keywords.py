"""Respell, still as TF1, `params = {...}` and then `layer(**params)` as one call. No line moves."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.graph.trace import Trace
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.codemods.lift.layout import block_of
from tf1migrate.core.edits import Edit, Span, replace


def inlined_keywords(trace: Trace) -> Iterator[tuple[Module, Edit]]:
    for node in trace.nodes:
        call, module = node.expression, node.frame.module
        is_hidden = node.op == "layer" and "inputs" not in node.sources
        if is_hidden and isinstance(call, ast.Call) and len(call.keywords) == 1 and not call.args:
            given = call.keywords[0].value
            if isinstance(given, ast.Name) and _only_serves_calls(module, given):
                yield from ((module, edit) for edit in _joined(module, call, given))


def _only_serves_calls(module: Module, name: ast.Name) -> bool:
    index = module.index
    owner = index.scope_of(name).owner(name.id)
    reads = (read for read, scope in index.reads[name.id] if scope.owner(name.id) is owner)
    return all(isinstance(read, ast.Name) and _dict_before(read) for read in reads)


def _dict_before(name: ast.Name) -> ast.Dict | None:
    """The literal that the statement before gives to a name which a call then unpacks."""
    keyword, statement = parent(name), statement_of(name)
    is_unpacked = isinstance(keyword, ast.keyword) and keyword.arg is None
    is_whole = is_unpacked and keyword and parent(keyword) is getattr(statement, "value", None)
    position = block_of(statement).index(statement)
    if not (is_whole and position and statement.lineno == statement.end_lineno):
        return None
    match block_of(statement)[position - 1]:
        case ast.Assign([ast.Name(id=target)], ast.Dict(keys) as literal) if target == name.id:
            is_plain = all(isinstance(key, ast.Constant) and str(key.value).isidentifier() for key in keys)
            return literal if is_plain and statement.lineno != literal.end_lineno else None
    return None


def _joined(module: Module, call: ast.Call, name: ast.Name) -> Iterator[Edit]:
    literal = _dict_before(name)
    assert literal is not None
    first, second = (module.span(statement_of(node)) for node in (literal, call))
    braces = module.span(literal)
    yield replace(
        Span(first.start, braces.start + 1), module.text[second.start : module.span(call.func).end], "("
    )
    for key, value in zip(literal.keys, literal.values, strict=True):
        assert isinstance(key, ast.Constant)
        start, end = module.span(key)
        colon = module.text.index(":", end, module.span(value).start)
        yield replace(Span(start, colon + 1 + (module.text[colon + 1] == " ")), f"{key.value!s}=")
    yield replace(Span(braces.end - 1, braces.end), ")")
    yield replace(Span(second.start - len(module.indent_of(statement_of(call))), second.end), "")
