"""A respelling for comprehensions that make or feed placeholders, each of which needs a parameter."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.containers import is_closed
from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import Map, Value, graph_values_in, literal
from tf1migrate.analysis.module import Module
from tf1migrate.codemods.sessions.templates import Changes, Copies, string
from tf1migrate.core.edits import (
    Edit,
    Replace,
)

_MOST_ITEMS = 12
Pass = dict[str, str]  # the code for each variable of a comprehension, in one pass


def unrolled_comprehensions(trace: Trace) -> list[tuple[Module, Edit]]:
    """`{name: tf.placeholder(...) for name in ("a", "b")}` as a dict with two entries."""
    for node, evaluations in trace.evaluations.items():
        if not isinstance(node, ast.DictComp | ast.ListComp) or len(node.generators) > 1:
            continue
        module, [generator] = evaluations[0].frame.module, node.generators
        if generator.ifs or not _makes_or_feeds(trace, node):
            continue
        first, *others = (_passes(generator, value) for value in trace.values(_source(generator)))
        if 0 < len(first) <= _MOST_ITEMS and all(other == first for other in others):
            return [(module, _written_out(node, first))]
    return []


def _makes_or_feeds(trace: Trace, node: ast.DictComp | ast.ListComp) -> bool:
    made = node.value if isinstance(node, ast.DictComp) else node.elt
    new = [n for n in graph_values_in(*trace.values(made)) if n.expression is made]
    keys = graph_values_in(*trace.values(node.key)) if isinstance(node, ast.DictComp) else []
    parts = (part for child in (made, getattr(node, "key", made)) for part in ast.walk(child))
    has_scope = any(isinstance(part, ast.Lambda | ast.comprehension | ast.JoinedStr) for part in parts)
    return not has_scope and any(found.op == Op.PLACEHOLDER for found in (*new, *keys))


def _source(generator: ast.comprehension) -> ast.expr:
    """What a comprehension goes through, less any `.items()`."""
    method = generator.iter.func if isinstance(generator.iter, ast.Call) else None
    return method.value if isinstance(method, ast.Attribute) and method.attr == "items" else generator.iter


def _passes(generator: ast.comprehension, value: Value) -> list[Pass]:
    items = literal(value)
    if isinstance(value, Map) and is_closed(value):
        items = [literal(entry.key) for entry in value.entries.values()]
    if not isinstance(items, list | tuple) or not all(isinstance(item, str | int) for item in items):
        return []
    codes = [string(item) if isinstance(item, str) else repr(item) for item in items]
    source, names = _source(generator), [ast.unparse(part) for part in getattr(generator.target, "elts", ())]
    if source is generator.iter:
        return [] if names else [{ast.unparse(generator.target): code} for code in codes]
    if len(names) != 2 or not isinstance(source, ast.Name | ast.Attribute):
        return []
    return [{names[0]: code, names[1]: f"{ast.unparse(source)}[{code}]"} for code in codes]


def _written_out(node: ast.DictComp | ast.ListComp, passes: list[Pass]) -> Edit:
    copies = Copies()

    def code(part: ast.expr, values: Pass) -> str:
        reads: Changes = {
            n: values[n.id] for n in ast.walk(part) if isinstance(n, ast.Name) and n.id in values
        }
        return reads.get(part) or copies.of(part, reads)

    if isinstance(node, ast.ListComp):
        return copies.edit(Replace, node, f"[{', '.join(code(node.elt, values) for values in passes)}]")
    entries = (f"{code(node.key, values)}: {code(node.value, values)}" for values in passes)
    return copies.edit(Replace, node, f"{{{', '.join(entries)}}}")
