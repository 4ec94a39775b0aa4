"""Rewrite one fed queue: its runs become calls, and its dequeues read a dataset. Raises `Blocked`."""

from __future__ import annotations

import ast

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import call_of, called_word, given, is_spread, last_word
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.catalog.symbols import Symbol, bind
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.fed.holders import holder_for, holder_of
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits, PlanEdits
from tf1migrate.codemods.data.streams.structures import NEXT
from tf1migrate.codemods.data.streams.variables import Variables, home_of, preceding
from tf1migrate.core.imports import stand_in, support

_DTYPES = ("int", "uint", "float", "bool", "string", "double", "dtype")
_DATASETS = {
    "dequeue": "dataset()",
    "dequeue_many": "batches({}, drop_remainder=True)",
    "dequeue_up_to": "batches({})",
}


def convert(
    project: Project, files: PlanEdits, module: Module, call: ast.Call, symbol: Symbol
) -> list[tuple[Module, ast.Call]]:
    """Returns the calls of its methods."""
    settings = bind(symbol.parameters, call)
    if not settings or "dtypes" not in settings or "shared_name" in settings:
        raise files[module].blocked(call, "may be shared with other sessions")
    files[module].replace(call.func, f"{support('fed_queues')}.{symbol.name.rpartition('.')[2]}")
    calls = []
    for other, use in holder_for(project, module, call).reads:
        edits, method = files[other], parent(use)
        used = call_of(method) if isinstance(method, ast.Attribute) else None
        if used is None or is_spread(used) or not isinstance(use, ast.expr):
            raise edits.blocked(use, "passes the queue on")
        calls.append((other, used))
        if last_word(method) in _DATASETS:
            _dequeue(edits, used, use, settings)
        elif last_word(method) in ("enqueue", "enqueue_many") and "names" not in settings:
            _enqueue(project, files, other, used)
        elif last_word(method) == "close":
            _close(project, files, other, used)
        else:
            raise edits.blocked(use, "uses the queue other than to fill, read or close it")
    words = {called_word(used).partition("_")[0] for _, used in calls}
    if not words >= {"enqueue", "dequeue"}:
        raise files[module].blocked(call, "is filled or read out of sight")
    return calls


def _dequeue(edits: ModuleEdits, call: ast.Call, queue: ast.expr, settings: dict[str, ast.expr]) -> None:
    size, types = given(call, 0, "n"), settings["dtypes"]
    code = (
        f"{edits.code(queue)}.{_DATASETS[called_word(call)].format(edits.code(size) if size else '')}{NEXT}"
    )
    targets = getattr(parent(call), "targets", [None])
    if len(getattr(targets[0], "elts", ())) < 2:
        listed = types.elts if isinstance(types, ast.List | ast.Tuple) else [types]
        if not all(isinstance(kind, ast.Attribute | ast.Constant) and _is_dtype(kind) for kind in listed):
            raise edits.blocked(call, "may give a tensor or a list")
        code = f"list({code})" if len(listed) > 1 else code
    edits.replace(call, code)


def _is_dtype(kind: ast.expr) -> bool:
    return isinstance(kind, ast.Constant) or last_word(kind).rstrip("0123456789") in _DTYPES


def _runs(project: Project, module: Module, operation: ast.Call) -> list[tuple[Module, ast.expr, ast.Call]]:
    """Each mention of an operation, with the `sess.run` that fetches it alone."""
    reads = [(module, operation)] if _run_of(operation) else holder_for(project, module, operation).reads
    found = [(other, use, run) for other, use in reads if isinstance(use, ast.expr) and (run := _run_of(use))]
    if not found or len(found) < len(reads):
        raise Blocked(module.location(operation), "is not simply run")
    return found


def _run_of(use: ast.expr) -> ast.Call | None:
    fetches = parent(use) if getattr(parent(use), "elts", None) == [use] else use
    run = parent(fetches) if fetches else None
    if not isinstance(run, ast.Call) or called_word(run) != "run" or not isinstance(parent(run), ast.Expr):
        return None
    return run if (bind(("fetches", "feed_dict"), run) or {}).get("fetches") is fetches else None


def _close(project: Project, files: PlanEdits, module: Module, call: ast.Call) -> None:
    edits, cancels = files[module], given(call, 0, "cancel_pending_enqueues")
    method, argument = (
        edits.code(call.func),
        [f"cancel_pending_enqueues={edits.code(cancels)}"] if cancels else [],
    )
    for other, use, run in _runs(project, module, call):
        code = f"{method}({''.join(argument)})" if use is call else f"{files[other].code(use)}()"
        files[other].replace(run, code)
    if not _run_of(call):
        edits.replace(
            call, f"{stand_in('functools')}.partial({method}, {argument[0]})" if argument else method
        )


def _enqueue(project: Project, files: PlanEdits, module: Module, call: ast.Call) -> None:
    edits, values = files[module], given(call, 0, "vals")
    if values is None:
        raise edits.blocked(call, "lacks its values")
    tensors = values.elts if isinstance(values, ast.List | ast.Tuple) else [values]
    holders = [holder_of(project, module, tensor) for tensor in tensors]
    gone: set[ast.AST] = {*tensors}
    for other, use, run in _runs(project, module, call):
        there, feed = files[other], _feed(files[other], run)
        keys, code = _fed_values(there, feed, [last_word(tensor) for tensor in tensors], values in tensors)
        if not all((other, key) in holder.reads for key, holder in zip(keys, holders, strict=True)):
            raise there.blocked(feed, "feeds other tensors than are enqueued")
        gone.update(keys)
        if statement_of(feed) is statement_of(run):
            there.replace(run, f"{there.code(call.func if use is call else use)}({code})")
        else:
            name = there.new_name(run, "values")
            there.replace(statement_of(feed), f"{name} = {code}")
            there.replace(run, f"{there.code(call.func if use is call else use)}({name})")
    if not _run_of(call):
        edits.replace(call, edits.code(call.func))
    for holder in holders:
        made = getattr(holder.assignment.value, "elts", [holder.assignment.value])
        if gone.issuperset(use for _, use in holder.reads) and all(
            called_word(n) == "placeholder" for n in made
        ):
            edits.remove(holder.assignment)


def _feed(edits: ModuleEdits, run: ast.Call) -> ast.expr:
    """The dict, which may be made by the statement before."""
    feed, before = given(run, 1, "feed_dict"), next(reversed(preceding(statement_of(run))), None)
    if isinstance(feed, ast.Name) and isinstance(before, ast.Assign):
        is_own = [*map(ast.unparse, before.targets)] == [feed.id] and parent(before) is parent(
            statement_of(run)
        )
        if is_own and Variables(edits.module, home_of(run)).uses(feed.id) == [feed]:
            return before.value
    if feed is None:
        raise edits.blocked(run, "feeds nothing")
    return feed


def _fed_values(
    edits: ModuleEdits, feed: ast.expr, words: list[str], is_whole: bool
) -> tuple[list[ast.expr], str]:
    """The keys in the queue's order, and code for the list of their values."""
    if isinstance(feed, ast.Dict):
        entries = {
            last_word(key): (key, value) for key, value in zip(feed.keys, feed.values, strict=True) if key
        }
        calls = [
            word for word, (_, v) in entries.items() if any(isinstance(n, ast.Call) for n in ast.walk(v))
        ]
        is_in_order = calls == [word for word in words if word in calls]
        if sorted(entries) == sorted(words) and len(entries) == len(feed.keys) and is_in_order:
            codes = ", ".join(edits.code(entries[word][1]) for word in words)
            return [entries[word][0] for word in words], f"[{codes}]"
    match feed:
        case ast.Call(ast.Name("dict"), [ast.Call(ast.Name("zip"), [keys, values])], []) if is_whole:
            return [keys], edits.code(values)
    raise edits.blocked(feed, "feeds more or less than is enqueued")
