"""Code that only makes, checks or closes a Session, its settings or its graph, and so can go."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.origins import last_word, text_of
from tf1migrate.analysis.points_to.values import NOTHING, Sort, one
from tf1migrate.analysis.scopes import ancestors, parent
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.core.edits import Replace, address, hole

SETUP = {Sort.SESSION, Sort.CONFIG}


def goes(draft: Draft, node: ast.AST) -> bool:
    return bool(draft.facts.sorts(node) & SETUP) or is_default_graph(draft, node)


def is_default_graph(draft: Draft, node: ast.AST) -> bool:
    return draft.facts.values.get(node, NOTHING) - one(Sort.NONE) == one(Sort.GRAPH)


def is_slot(draft: Draft, target: ast.AST) -> bool:
    word = last_word(target)
    return bool(word) and any(last_word(node) == word and goes(draft, node) for node in draft.roles.nodes)


def empties_slot(draft: Draft, node: ast.AST) -> bool:
    """`self.sess = None`"""
    if not (isinstance(node, ast.Assign) and getattr(node.value, "value", ...) is None):
        return False
    return all("sess" in last_word(target).lower() and is_slot(draft, target) for target in node.targets)


def only_sees_to_it(draft: Draft, test: ast.If) -> bool:
    """`if sess is None:` that opens one or raises, or `if sess:` that closes it."""
    asked = re.fullmatch(r"(not )?[\w.]+( (is|is not|==|!=) None)?", ast.unparse(test.test))
    subject = getattr(test.test, "operand", None) or getattr(test.test, "left", test.test)
    if not asked or not goes(draft, subject):
        return False
    lacking = test.body if asked[1] or asked[3] in ("is", "==") else test.orelse
    is_unused = _is_always_given(draft, subject)
    return all(
        _only_sets_up(draft, statement)
        or statement in lacking
        and (isinstance(statement, ast.Raise) or is_unused and _initializes(draft, statement))
        for statement in (*test.body, *test.orelse)
    )


def _initializes(draft: Draft, statement: ast.stmt) -> bool:
    run = draft.roles.runs.get(getattr(statement, "value", None))  # type: ignore[arg-type]
    return run is not None and draft.facts.sorts(run.fetches) == {Sort.INITIALIZER}


def is_spare(draft: Draft, opening: ast.Call) -> bool:
    """`sess or Session()`, the same with `if`, or a default value, where every caller passes a Session."""
    above = parent(opening)
    if isinstance(above, ast.arguments):
        owners = [*zip(above.args[::-1], above.defaults[::-1], strict=False)]
        return any(value is opening and _is_passed(draft, parameter) for parameter, value in owners)
    choice = parent(above) if isinstance(above, ast.Assign) else above
    test = choice.values[0] if isinstance(choice, ast.BoolOp) else getattr(choice, "test", None)
    return _is_always_given(draft, getattr(test, "operand", None) or getattr(test, "left", test))


def _is_always_given(draft: Draft, read: ast.AST | None) -> bool:
    bindings = draft.facts.reaching.get(read, ()) if read else ()
    return bool(bindings) and all(isinstance(b, ast.arg) and _is_passed(draft, b) for b in bindings)


def _is_passed(draft: Draft, parameter: ast.arg) -> bool:
    """Whether each call gives it a Session."""
    facts, function = draft.facts, parent(parent(parameter) or parameter)
    calls = facts.calls_to(function)
    given = [facts.sorts(argument) for argument in facts.arguments_for(parameter)]
    return bool(calls) and given == [{Sort.SESSION}] * len(calls)


def own_calls(draft: Draft, node: ast.AST) -> list[ast.expr]:
    """The outermost calls of the project's functions that have more to do than to make a Session."""
    if isinstance(node, ast.expr) and not all(_is_idle(draft, one) for one in draft.roles.called(node)):
        return [node]
    return [call for child in ast.iter_child_nodes(node) for call in own_calls(draft, child)]


def keep_calls(draft: Draft, statement: ast.Assign | ast.Expr | ast.Return) -> None:
    """The statement goes, but for what it calls."""
    calls, function = own_calls(draft, statement), parent(statement)
    is_last = isinstance(function, ast.FunctionDef) and function.body[-1] is statement
    lines = [*map(hole, calls), *["return"] * (isinstance(statement, ast.Return) and not is_last)]
    if lines:
        draft.edit(statement, Replace(statement, "\n".join(lines)))
        forget(draft, statement, calls)
    else:
        draft.remove(statement)


def forget(draft: Draft, node: ast.AST, calls: list[ast.expr]) -> None:
    """Of this code, only these calls are left."""
    around = {above for call in calls for above in ancestors(call)}
    for inner in ast.walk(node):
        if inner in around or inner in calls:
            draft.managed.add(inner)
            if inner in around and isinstance(inner, ast.BoolOp | ast.IfExp):
                draft.refuse(Obstacle.SESSION_SETUP, inner, "a function may open the Session here")
        elif parent(inner) in around or parent(inner) is node:
            draft.removed.update([] if isinstance(inner, ast.expr_context) else [inner])


def remove_idle_functions(draft: Draft) -> None:
    """With the imports of each, if nothing else names it."""
    nodes = draft.roles.nodes
    for function in (node for node in nodes if isinstance(node, ast.FunctionDef) and _is_idle(draft, node)):
        uses = [n for n in nodes if isinstance(n, ast.Name | ast.Attribute) and last_word(n) == function.name]
        imports = [node for node in nodes if isinstance(node, ast.alias) and node.name == function.name]
        module = draft.facts.module_of(function)
        is_seen = all(other.tree in draft.facts.modules for other in draft.project.importers(module))
        is_listed = any(text_of(node) == function.name for node in nodes) or any(a.asname for a in imports)
        if uses and is_seen and not is_listed and all(map(draft.is_gone, uses)):
            for node in (function, *imports):
                remove_whole(draft, node)


def remove_whole(draft: Draft, node: ast.AST) -> None:
    """With the edits that were to be made inside it."""
    edits, whole = draft.edits[draft.facts.module_of(node).path], address(node)
    edits[:] = [edit for edit in edits if edit.at == whole or not whole.holds(edit.at)]
    draft.remove(node)


def _only_sets_up(draft: Draft, statement: ast.stmt) -> bool:
    """Whether nothing will be left of it."""
    if statement in draft.restarts:
        return False
    if statement in draft.removed or not isinstance(statement, ast.Assign | ast.Expr):
        return statement in draft.removed
    is_closed = draft.roles.method(statement.value, Sort.SESSION) == "close"
    is_of_one = is_closed or goes(draft, statement.value) or empties_slot(draft, statement)
    return is_of_one and not own_calls(draft, statement)


def _is_idle(draft: Draft, function: ast.AST) -> bool:
    """Whether all that it does is to make a Session or its settings."""
    if not isinstance(function, ast.FunctionDef) or function.decorator_list:
        return False
    body, last = function.body[bool(ast.get_docstring(function)) : -1], function.body[-1]
    if not (isinstance(last, ast.Return) and last.value and goes(draft, last.value)):
        return False
    is_leaf = not any(map(draft.roles.called, ast.walk(function)))
    return is_leaf and last not in draft.restarts and all(_only_sets_up(draft, line) for line in body)
