"""Respell, still as TF1, the idioms that hide a layer's call."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.interpreter.expressions import UNROLL_LIMIT
from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.codemods.sessions.templates import Copies, string
from tf1migrate.core.edits import (
    Edit,
    Remove,
    Replace,
    Unwrap,
    hole,
)
from tf1migrate.source.syntax import block_of


def inlined_keywords(trace: Trace) -> Iterator[tuple[Module, Edit]]:
    """`params = {...}` and then `layer(**params)` are one call."""
    for node in trace.nodes:
        call, module = node.expression, node.frame.module
        is_hidden = node.op == Op.LAYER and "inputs" not in node.sources
        if is_hidden and isinstance(call, ast.Call) and len(call.keywords) == 1 and not call.args:
            given = call.keywords[0].value
            if isinstance(given, ast.Name) and _only_serves_calls(module, given):
                yield from ((module, edit) for edit in _joined(call, given))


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
    if not (is_whole and position):
        return None
    match block_of(statement)[position - 1]:
        case ast.Assign([ast.Name(id=target)], ast.Dict(keys) as literal) if target == name.id:
            is_plain = all(isinstance(key, ast.Constant) and str(key.value).isidentifier() for key in keys)
            return literal if is_plain else None
    return None


def _joined(call: ast.Call, name: ast.Name) -> Iterator[Edit]:
    literal, copies = _dict_before(name), Copies()
    assert literal is not None
    pairs = zip(literal.keys, literal.values, strict=True)
    keywords = ", ".join(f"{getattr(key, 'value', '')}={copies.of(value)}" for key, value in pairs)
    yield Remove(statement_of(literal))
    yield copies.edit(Replace, call, f"{copies.of(call.func)}({keywords})")


def untried_rnns(trace: Trace) -> Iterator[tuple[Module, Edit]]:
    """A handler that calls `static_bidirectional_rnn` again is for releases in which it returned less."""
    for node in trace.nodes:
        if node.op != Op.LAYER or node.facts["symbol"] != "nn.static_bidirectional_rnn":
            continue
        module, guard = node.frame.module, parent(node.step.statement)
        match guard:
            case ast.Try(
                [ast.Assign([ast.Tuple([_, _, _])], tried)],
                [ast.ExceptHandler(body=[ast.Assign(value=retried)])],
                [],
                [],
            ) if ast.dump(tried) == ast.dump(retried):
                yield module, Unwrap(guard)


def unrolled_repeats(trace: Trace) -> Iterator[tuple[Module, Edit]]:
    """`x = slim.repeat(x, 2, layer, ..., scope="a")` is a call of the layer on each of two lines."""
    for node in (node for node in trace.nodes if node.op == Op.REPEAT_LAYER):
        module, statement = node.frame.module, node.step.statement
        match statement:
            case ast.Assign(
                [ast.Name(id=target)],
                ast.Call(_, [first, ast.Constant(int(count)), layer, *rest], keywords) as call,
            ) if call is node.expression and 0 < count <= UNROLL_LIMIT:
                scope, others = node.sources.get("scope"), [k for k in keywords if k.arg != "scope"]
                parts = (part for given in (layer, *rest, *others) for part in ast.walk(given))
                if not isinstance(scope, ast.Constant) or any(
                    isinstance(part, ast.Call) or getattr(part, "id", "") == target for part in parts
                ):
                    continue
                shared = [
                    *map(hole, rest),
                    *(f"{f'{k.arg}=' if k.arg else '**'}{hole(k.value)}" for k in others),
                ]
                lines = [
                    f"{target} = {hole(layer)}({target if n > 1 else hole(first)}, "
                    f"{', '.join([*shared, 'scope=' + string(f'{scope.value!s}/{scope.value!s}_{n}')])})"
                    for n in range(1, count + 1)
                ]
                yield module, Replace(statement, "\n".join(lines))
