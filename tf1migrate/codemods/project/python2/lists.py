"""Python 2 gave lists where Python 3 gives iterators, ranges and views."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.origins import called_word, last_word
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.project.python2.code import HELPERS, Code
from tf1migrate.core.edits import Plan, Rename, Replace, hole

_VIEWS = ("keys", "values", "items")
_READ_ONCE = {
    *("all", "any", "dict", "enumerate", "frozenset", "iter", "list", "map", "max", "min", "reduce", "set"),
    *("sorted", "sum", "tuple", "zip"),
}
_LIST_METHODS = ("append", "extend", "insert", "pop", "remove", "reverse", "sort")
_LISTS = ("list", "listdir", "glob", "map", "range", "readlines", "sorted", "split", "zip", *_VIEWS)


def signs(code: Code) -> Iterator[ast.AST]:
    for call in _lazy_calls(code):
        word = called_word(call)
        for use in code.uses_of(call):
            above = parent(use)
            is_indexed = isinstance(above, ast.Subscript) and above.value is use
            callee = code.origins.callee(above)
            is_measured = word in ("map", "zip", "filter") and (is_indexed or callee == "len")
            is_changed = word != "values" and (
                last_word(above) in _LIST_METHODS or callee == "random.shuffle"
            )
            if is_measured or is_changed or word == "keys" and is_indexed:
                yield call


def lists(code: Code) -> Iterator[Plan]:
    for call in _lazy_calls(code):
        word, first = called_word(call), call.args[0] if call.args else None
        message = f"{word} gave a list in Python 2"
        if word == "map" and isinstance(first, ast.Constant):
            yield code.change(call, message, Replace(call.func, f"{HELPERS}.map"))
        elif _is_enough(code, call):
            continue
        elif word == "filter" and code.is_sure and not _is_list(code, call.args[-1]):
            message = "filter gave a string for a string in Python 2, a tuple for a tuple, and else a list"
            yield code.change(call, message, Replace(call.func, f"{HELPERS}.filter"))
        else:
            yield code.change(call, message, Replace(call, f"list({hole(call)})"))


def dict_methods(code: Code) -> Iterator[Plan]:
    for call, method in old_dict_calls(code):
        message = f"Python 3 has no {method.attr}"
        if method.attr == "has_key":
            above = parent(call)
            negated = above if isinstance(above, ast.UnaryOp) and isinstance(above.op, ast.Not) else None
            test = f"{hole(call.args[0])} {'not in' if negated else 'in'} {hole(method.value)}"
            yield code.change(method, message, Replace(negated or call, test))
        elif method.attr.startswith("view") or _is_enough(code, call, is_list=False):
            yield code.change(method, message, Rename(method, method.attr[4:]))
        else:
            yield code.change(
                method, message, Replace(call, f"iter({hole(call)})"), Rename(method, method.attr[4:])
            )


def old_dict_calls(code: Code) -> Iterator[tuple[ast.Call, ast.Attribute]]:
    for call, method in code.method_calls(
        "has_key", *(f"{how}{v}" for how in ("iter", "view") for v in _VIEWS)
    ):
        fits = len(call.args) == (method.attr == "has_key") and not code.origins.defines(method.attr)
        if fits and not code.origins.comes_from(method.value, "pandas"):
            yield call, method


def _lazy_calls(code: Code) -> Iterator[ast.Call]:
    yield from (call for call in code.builtin_calls("filter", "map", "range", "zip") if call.args)
    for call, method in code.method_calls(*_VIEWS):
        if not call.args and not call.keywords and not code.origins.defines(method.attr):
            yield call


def _is_enough(code: Code, call: ast.Call, is_list: bool = True) -> bool:
    """Whether what Python 3 gives will do: it is read once, straight away."""
    above, word = parent(call), called_word(call)
    if isinstance(above, ast.For):
        return not is_list or word == "range" or not _changes_its_source(above, call)
    if isinstance(above, ast.Assign):
        return all(isinstance(target, ast.Tuple | ast.List) for target in above.targets)
    if isinstance(above, ast.Compare):
        return isinstance(above.ops[-1], ast.In | ast.NotIn) and call is above.comparators[-1]
    if isinstance(above, ast.Call):
        callee = code.origins.callee(above)
        is_sized = word not in ("filter", "map", "zip") and (callee == "len" or called_word(above) == "tqdm")
        return (
            callee in _READ_ONCE or is_sized or called_word(above) in ("join", "extend", "update", "Counter")
        )
    return isinstance(above, ast.comprehension | ast.Starred)


def _changes_its_source(loop: ast.For, call: ast.Call) -> bool:
    """A list was a snapshot, so the loop could add to what it came from, or delete from it."""
    sources = [call.func.value] if isinstance(call.func, ast.Attribute) else call.args
    written = {ast.unparse(source) for source in sources}
    for node in (node for statement in loop.body for node in ast.walk(statement)):
        is_stored = isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load)
        is_changed = isinstance(node, ast.Attribute) and node.attr in (
            *_LIST_METHODS,
            "update",
            "clear",
            "setdefault",
        )
        if (is_stored or is_changed) and ast.unparse(node.value) in written:  # type: ignore[attr-defined]
            return True
    return False


def _is_list(code: Code, node: ast.expr) -> bool:
    found = code.origins.of(node, surely=True)
    return all(
        not keys and (isinstance(n, ast.List | ast.ListComp) or called_word(n) in _LISTS) for n, keys in found
    )
