"""Match the children of an `ast` node with those of its libcst twin."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from typing import Any

import libcst

from tf1migrate.source.syntax import start_of

Pairs = Iterator[tuple[Any, Any]]

# Fields that hold one child, or a plain list: by their name in `ast`, and their path in libcst.
_FIELDS: dict[type, dict[str, str]] = {
    ast.Attribute: {"value": "value"},
    ast.BinOp: {"left": "left", "right": "right"},
    ast.UnaryOp: {"operand": "expression"},
    ast.IfExp: {"test": "test", "body": "body", "orelse": "orelse"},
    ast.NamedExpr: {"target": "target", "value": "value"},
    ast.Starred: {"value": "value"},
    ast.Await: {"value": "expression"},
    ast.Yield: {"value": "value"},
    ast.YieldFrom: {"value": "value.item"},
    ast.Slice: {"lower": "lower", "upper": "upper", "step": "step"},
    ast.Call: {"func": "func"},
    ast.keyword: {"value": "value"},
    ast.Lambda: {"args": "params", "body": "body"},
    ast.arg: {"annotation": "annotation.annotation"},
    ast.ListComp: {"elt": "elt"},
    ast.SetComp: {"elt": "elt"},
    ast.GeneratorExp: {"elt": "elt"},
    ast.DictComp: {"key": "key", "value": "value"},
    ast.comprehension: {"target": "target", "iter": "iter", "ifs": "ifs.test"},
    ast.Compare: {"left": "left", "comparators": "comparisons.comparator"},
    ast.FormattedValue: {"value": "expression"},
    ast.withitem: {"context_expr": "item", "optional_vars": "asname.name"},
    ast.Expr: {"value": "value"},
    ast.Return: {"value": "value"},
    ast.Assign: {"targets": "targets.target", "value": "value"},
    ast.AugAssign: {"target": "target", "value": "value"},
    ast.AnnAssign: {"target": "target", "annotation": "annotation.annotation", "value": "value"},
    ast.Raise: {"exc": "exc", "cause": "cause.item"},
    ast.Assert: {"test": "test", "msg": "msg"},
    ast.Import: {"names": "names"},
    ast.ImportFrom: {"names": "names"},
    ast.If: {"test": "test"},
    ast.While: {"test": "test"},
    ast.For: {"target": "target", "iter": "iter"},
    ast.With: {"items": "items"},
    ast.Try: {"handlers": "handlers"},
    ast.ExceptHandler: {"type": "type"},
    ast.Match: {"subject": "subject", "cases": "cases"},
    ast.match_case: {"guard": "guard"},
    ast.FunctionDef: {
        "decorator_list": "decorators.decorator",
        "args": "params",
        "returns": "returns.annotation",
    },
    ast.ClassDef: {"decorator_list": "decorators.decorator"},
}
_FIELDS |= {ast.AsyncFor: _FIELDS[ast.For], ast.AsyncWith: _FIELDS[ast.With]}
_FIELDS |= {
    ast.AsyncFunctionDef: _FIELDS[ast.FunctionDef],
    getattr(ast, "TryStar", ast.Try): _FIELDS[ast.Try],
}


def children(node: Any, twin: Any) -> Pairs:
    """All but the statements of its blocks."""
    for name, path in _FIELDS.get(type(node), {}).items():
        child = getattr(node, name)
        first, _, rest = path.partition(".")
        if isinstance(child, list):
            items = getattr(twin, first)
            items = [items] if isinstance(items, libcst.ImportStar) else items
            yield from zip(child, (getattr(item, rest) if rest else item for item in items), strict=True)
        elif child is not None:
            yield child, getattr(getattr(twin, first), rest) if rest else getattr(twin, first)
    if special := _SPECIAL.get(type(node)):
        yield from special(node, twin)


def blocks(node: Any, twin: Any) -> Iterator[tuple[list[ast.stmt], Any]]:
    """Each block of statements with its libcst suite. That of an `elif` is the `If` itself."""
    if isinstance(getattr(node, "body", None), list):
        yield node.body, twin.body
        for name in ("orelse", "finalbody"):
            if clause := getattr(twin, name, None):
                yield getattr(node, name), clause if isinstance(clause, libcst.If) else clause.body


def arguments(node: ast.Call | ast.ClassDef) -> list[ast.expr | ast.keyword]:
    """In the order written."""
    positional = node.args if isinstance(node, ast.Call) else node.bases
    return sorted([*positional, *node.keywords], key=start_of) if node.keywords else [*positional]


def _arguments(node: ast.Call | ast.ClassDef, twin: Any) -> Pairs:
    twins = twin.args if isinstance(node, ast.Call) else [*twin.bases, *twin.keywords]
    for child, argument in zip(arguments(node), twins, strict=True):
        yield child, argument if isinstance(child, ast.keyword | ast.Starred) else argument.value


def _elements(node: ast.Tuple | ast.List | ast.Set, twin: Any) -> Pairs:
    if isinstance(twin, libcst.Subscript):
        return  # `x[a, b]` has no tuple in libcst
    for child, element in zip(node.elts, twin.elements, strict=True):
        yield child, element if isinstance(child, ast.Starred) else element.value


def _subscript(node: ast.Subscript, twin: libcst.Subscript) -> Pairs:
    yield node.value, twin.value
    is_bare = len(twin.slice) > 1 or isinstance(twin.slice[0].comma, libcst.Comma)
    parts = node.slice.elts if is_bare and isinstance(node.slice, ast.Tuple) else [node.slice]
    for child, element in zip(parts, twin.slice, strict=True):
        inner = element.slice
        yield child, inner.value if isinstance(inner, libcst.Index) and not inner.star else inner


def _dictionary(node: ast.Dict, twin: Any) -> Pairs:
    for key, value, element in zip(node.keys, node.values, twin.elements, strict=True):
        if key:
            yield key, element.key
        yield value, element.value


def _operands(node: ast.BoolOp, twin: Any) -> Pairs:
    for value in reversed(node.values[1:]):
        yield value, twin.right
        twin = twin.left
    yield node.values[0], twin


def _generators(node: Any, twin: Any) -> Pairs:
    clause = twin.for_in
    for generator in node.generators:
        yield generator, clause
        clause = clause.inner_for_in


def _parameters(node: ast.arguments, twin: Any) -> Pairs:
    positional = [*twin.posonly_params, *twin.params]
    yield from zip(
        [*node.posonlyargs, *node.args, *node.kwonlyargs], [*positional, *twin.kwonly_params], strict=True
    )
    yield from (pair for pair in ((node.vararg, twin.star_arg), (node.kwarg, twin.star_kwarg)) if pair[0])
    defaults = (parameter.default for parameter in (*positional, *twin.kwonly_params))
    yield from zip(filter(None, [*node.defaults, *node.kw_defaults]), filter(None, defaults), strict=True)


def _fields_of_string(node: ast.JoinedStr, twin: Any) -> Pairs:
    parts: list[Any] = []
    while isinstance(twin, libcst.ConcatenatedString):
        parts += getattr(twin.left, "parts", ())
        twin = twin.right
    parts += (
        twin.format_spec or ()
        if isinstance(twin, libcst.FormattedStringExpression)
        else getattr(twin, "parts", ())
    )
    fields = [value for value in node.values if isinstance(value, ast.FormattedValue)]
    yield from zip(fields, (p for p in parts if isinstance(p, libcst.FormattedStringExpression)), strict=True)


def _format_spec(node: ast.FormattedValue, twin: Any) -> Pairs:
    if isinstance(node.format_spec, ast.JoinedStr):
        yield from _fields_of_string(node.format_spec, twin)


def _deleted(node: ast.Delete, twin: Any) -> Pairs:
    is_bare = isinstance(twin.target, libcst.Tuple) and not twin.target.lpar
    yield from zip(
        node.targets, [e.value for e in twin.target.elements] if is_bare else [twin.target], strict=True
    )


_SPECIAL: dict[type, Callable[[Any, Any], Pairs]] = {
    **dict.fromkeys((ast.Call, ast.ClassDef), _arguments),
    **dict.fromkeys((ast.Tuple, ast.List, ast.Set), _elements),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), _generators),
    ast.Subscript: _subscript,
    ast.Dict: _dictionary,
    ast.BoolOp: _operands,
    ast.arguments: _parameters,
    ast.JoinedStr: _fields_of_string,
    ast.FormattedValue: _format_spec,
    ast.Delete: _deleted,
}
