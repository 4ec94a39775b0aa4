"""Where a value may come from and go to, through variables, lists and the project's functions."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator

from tf1migrate.analysis.callgraph.callers import references
from tf1migrate.analysis.origins import call_of, given, last_word, taker_of
from tf1migrate.analysis.scopes import Function, ancestors, function_of, parent, statement_of
from tf1migrate.codemods.calls.constants import assigned, binding, bindings, mentions, results
from tf1migrate.codemods.calls.use import File
from tf1migrate.source.syntax import end_of, start_of

Value = tuple[File, ast.expr]
Step = Callable[[File, ast.expr], Iterator[Value]]
_HOLDERS = (ast.Assign, ast.Return, ast.IfExp, ast.Tuple, ast.List, ast.Dict, ast.ListComp, ast.DictComp)


def reached(file: File, node: ast.expr, step: Step) -> list[Value]:
    """The start, and all that steps lead to from it."""
    found, seen = [(file, node)], {node}
    for value in found:
        for other in step(*value):
            if other[1] not in seen:
                seen.add(other[1])
                found.append(other)
    return found


def sources(file: File, node: ast.expr) -> Iterator[Value]:
    """One step back: what an expression, or one of its items, may be."""
    found: list[ast.expr] = []
    if isinstance(node, ast.List | ast.Tuple):
        found = node.elts
    elif isinstance(node, ast.ListComp | ast.GeneratorExp):
        found = [node.elt]
    elif isinstance(node, ast.IfExp):
        found = [node.body, node.orelse]
    elif isinstance(node, ast.Call):
        found = node.args if last_word(node.func) in ("list", "tuple") else results(file, node.func) or []
    elif isinstance(node, ast.Name | ast.Attribute):
        calls = filter(None, (call_of(parent(read) or read) for read in mentions(file, node)))
        found = [a for call in calls if last_word(call.func) in ("append", "extend") for a in call.args]
        found += filter(None, [assigned(file, node)])
    yield from ((file, source) for source in found)
    if isinstance(node, ast.Name):
        for target in [only] if (only := binding(file, node)) else bindings(file, node):
            if isinstance(target, ast.arg):
                yield from _given_to(file, target)
            elif isinstance(statement := parent(target), ast.Assign):
                yield file, statement.value


def destinations(file: File, node: ast.expr) -> Iterator[Value]:
    """One step on: the reads, and the results of methods, that a value may reach."""
    above, statement = parent(node), statement_of(node)
    if isinstance(above, ast.Attribute):
        yield from ((file, call) for call in [call_of(above)] if call)
    elif isinstance(above, ast.Call | ast.keyword) and (parameter := _parameter_for(file, node)):
        yield from ((file, read) for read in _reads_of_parameter(file, parameter))
    elif isinstance(above, ast.Call) and last_word(above.func) == "concatenate":
        yield file, above
    elif isinstance(above, ast.Tuple) and last_word(getattr(call := parent(above), "func", None)) == "zip":
        yield from [(file, call)] if isinstance(call, ast.Call) else ()
    elif not isinstance(above, _HOLDERS):
        return
    elif isinstance(statement, ast.Assign):
        yield from ((file, read) for read in _later_reads(file, statement))
    elif isinstance(statement, ast.Return) and isinstance(function := function_of(node), Function):
        yield from calls_of(file, function)


def _later_reads(file: File, statement: ast.Assign) -> Iterator[ast.expr]:
    in_loop = any(isinstance(above, ast.For | ast.While) for above in ancestors(statement))
    for target in (part for whole in statement.targets for part in ast.walk(whole)):
        if isinstance(target, ast.Name | ast.Attribute) and isinstance(target.ctx, ast.Store):
            for read in mentions(file, target):
                is_later = start_of(read) > end_of(statement)
                is_hidden = isinstance(read, ast.Name) and binding(file, read) not in (target, None)
                if not is_hidden and (is_later or in_loop or function_of(read) is not function_of(statement)):
                    yield read


def calls_of(file: File, function: Function) -> Iterator[tuple[File, ast.Call]]:
    for module, node in references(file.names.project, file.module, function):
        if call := call_of(node):
            yield file.of(module), call


def _given_to(file: File, parameter: ast.arg) -> Iterator[Value]:
    function = function_of(parameter)
    if isinstance(function, Function) and parameter in function.args.args:
        is_method = isinstance(parent(function), ast.ClassDef) and function.args.args[0].arg in (
            "self",
            "cls",
        )
        position = function.args.args.index(parameter) - is_method
        for there, call in calls_of(file, function) if position >= 0 else ():
            if argument := given(call, position, parameter.arg):
                yield there, argument


def _parameter_for(file: File, node: ast.expr) -> ast.arg | None:
    """That of a function of this file to which a value is passed."""
    call = taker_of(node)
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        return None
    function = binding(file, call.func)
    parameters = function.args.args if isinstance(function, Function) else []
    return next((p for at, p in enumerate(parameters) if given(call, at, p.arg) is node), None)


def _reads_of_parameter(file: File, parameter: ast.arg) -> list[ast.Name]:
    index = file.module.index
    return index.reads_of(index.scope_of(parameter), parameter.arg)
