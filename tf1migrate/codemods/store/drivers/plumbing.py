"""Sessions go, with all that only hands them on. Graphs become stores."""

from __future__ import annotations

import ast

from tf1migrate.analysis.origins import given, is_spread, text_of, with_keyword
from tf1migrate.analysis.points_to.tensorflow import SESSIONS
from tf1migrate.analysis.points_to.values import Sort
from tf1migrate.analysis.scopes import ancestors, function_of, parent, statement_of
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers import setup
from tf1migrate.codemods.store.drivers.draft import STEPS, Draft
from tf1migrate.core.edits import Insert, Replace, Unwrap, hole
from tf1migrate.core.edits import block as statements
from tf1migrate.core.imports import support

_HERE = ast.Constant("")  # the target of a Session in this process


def remove_sessions(draft: Draft) -> None:
    roles, facts = draft.roles, draft.facts
    openings = [call for call in roles.calls_of(*SESSIONS) if not setup.is_spare(draft, call)]
    managed = [call for call in roles.calls if call in draft.managed and Sort.SESSION in facts.sorts(call)]
    _check_overlap(draft, openings + managed)
    has_streams = roles.calls_of("data.make_one_shot_iterator", "random.set_seed", "set_random_seed")
    is_reopened = has_streams and draft.tally(openings + managed, resets=draft.new_graphs).worst
    for call in openings:
        if text_of(given(call, 0, "target") or _HERE) != "" or is_spread(call):
            draft.refuse(Obstacle.SESSION_SETUP, call, "this Session may run on a cluster")
        if is_reopened:
            _restart(draft, call)
    for node in roles.nodes:
        if node in draft.managed or draft.is_gone(node):
            continue
        if isinstance(node, ast.If) and setup.only_sees_to_it(draft, node):
            setup.remove_whole(draft, node)
        elif isinstance(node, ast.With):
            _enter(draft, node)
        elif isinstance(node, ast.Delete):
            _delete(draft, node)
        elif isinstance(node, ast.arg) and setup.goes(draft, node):
            draft.remove(node)
        elif isinstance(node, ast.Assign) and setup.is_default_graph(draft, node.value):
            setup.keep_calls(draft, node)
        elif facts.sorts(node) & setup.SETUP and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            _use_of_session(draft, node)
        elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
            for target in getattr(node.targets[0], "elts", ()):
                if facts.sorts(target) == {Sort.SESSION}:
                    draft.remove(target)
    _remove_arguments(draft)
    _remove_empty_slots(draft)
    setup.remove_idle_functions(draft)


def replace_graphs(draft: Draft) -> None:
    """Call this last: it passes over the uses that went with other code."""
    for call in draft.roles.calls_of("Graph"):
        draft.edit(call, Replace(call, f"{support('store')}.Store()"))
    for call in draft.roles.calls_of("reset_default_graph"):
        draft.edit(call, Replace(call, f"{STEPS}.reset()"))
    for node in (node for node in draft.roles.nodes if Sort.GRAPH in draft.facts.sorts(node)):
        if isinstance(node, ast.expr) and not draft.is_gone(node) and node not in draft.managed:
            _use_of_graph(draft, node)


def _check_overlap(draft: Draft, openings: list[ast.Call]) -> None:
    roles = draft.roles
    closings: set[ast.AST] = {call for call in roles.calls if roles.method(call, Sort.SESSION) == "close"}
    entered = (item.context_expr for item in roles.nodes if isinstance(item, ast.withitem))
    blocks = (node for node in entered if roles.method(node, Sort.SESSION) != "as_default")
    closings |= {statement_of(node) for node in blocks if Sort.SESSION in draft.facts.sorts(node)}
    marks = [call for call in openings if not isinstance(parent(call), ast.Attribute)]
    graphs = [
        (call, v.at) for call in openings for v in draft.facts.values.get(given(call, 1, "graph") or call, ())
    ]
    own_graphs = {made for call, made in graphs if made and function_of(made) is function_of(call)}
    defaults = (call for call in openings if isinstance(parent(call), ast.arguments) and len(openings) > 1)
    second = next(defaults, None) or draft.tally(marks, closings, draft.new_graphs | own_graphs).worst
    if second and not _replace_each_other(draft, marks):
        reason = "another Session may still be open, with its own values for the same variables"
        draft.refuse(Obstacle.SESSION_SETUP, second, reason)


def _replace_each_other(draft: Draft, openings: list[ast.Call]) -> bool:
    """Whether one variable takes all these Sessions in turn, and nothing else keeps any."""
    places = set()
    for call in openings:
        above = parent(call)
        target = above.targets[0] if isinstance(above, ast.Assign) else getattr(above, "optional_vars", None)
        blocks = (block for block in ancestors(statement_of(call)) if isinstance(block, ast.With))
        is_nested = any(Sort.SESSION in draft.facts.sorts(i.context_expr) for b in blocks for i in b.items)
        if not isinstance(target, ast.Name) or is_nested or draft.roles.names(call) != ["Session"]:
            return False
        places.add((function_of(call) or draft.facts.module_of(call), target.id))
    sessions = (node for node in draft.roles.nodes if Sort.SESSION in draft.facts.sorts(node))
    uses = (node for node in sessions if isinstance(getattr(node, "ctx", None), ast.Load))
    is_kept = any(not isinstance(parent(use), ast.Attribute | ast.Call | ast.keyword) for use in uses)
    is_local = not any(isinstance(node, ast.Global | ast.Nonlocal) for node in draft.roles.nodes)
    return len(places) == 1 and is_local and not is_kept


def _restart(draft: Draft, call: ast.Call) -> None:
    statement = statement_of(call)
    place = statement.body[0] if isinstance(statement, ast.With) else statement
    draft.edit(place, Insert(place, f"{STEPS}.restart()"))
    draft.restarts.add(statement)


def _enter(draft: Draft, block: ast.With) -> None:
    """A Session's block stays only to enter its graph's store."""
    gone = [item for item in block.items if item not in draft.managed and _enters_nothing(draft, item)]
    stays = len(gone) < len(block.items)
    for item in gone:
        entered = item.context_expr
        graph = (
            given(entered, 1, "graph")
            if isinstance(entered, ast.Call) and draft.roles.names(entered)
            else None
        )
        if graph and any(value.at for value in draft.facts.values[graph]):
            draft.edit(item, Insert(item, hole(graph)))
            stays = True
        elif calls := setup.own_calls(draft, entered):
            has_graphs = draft.roles.calls_of("Graph")
            if len(block.items) > 1 or has_graphs:
                draft.refuse(Obstacle.SESSION_SETUP, entered, "a function opens the Session of this block")
            draft.edit(block, Replace(block, "\n".join([*map(hole, calls), statements(block.body)])))
            setup.forget(draft, item, calls)
            return
        elif draft.roles.called(entered) and draft.roles.calls_of("Graph"):
            draft.refuse(Obstacle.SESSION_SETUP, entered, "a function opens the Session of this block")
    for item in gone if stays else ():
        draft.remove(item)
    if gone and not stays:
        draft.removed.update(gone)
        draft.edit(block, Unwrap(block))


def _delete(draft: Draft, statement: ast.Delete) -> None:
    gone = [target for target in statement.targets if setup.is_slot(draft, target)]
    if kept := [target for target in statement.targets if target not in gone] if gone else None:
        draft.removed.update(gone)
        draft.edit(statement, Replace(statement, f"del {', '.join(map(ast.unparse, kept))}"))
    elif gone:
        draft.remove(statement)


def _enters_nothing(draft: Draft, item: ast.withitem) -> bool:
    entered = item.context_expr
    is_current = "get_default_graph" in draft.roles.names(
        getattr(getattr(entered, "func", None), "value", entered)
    )
    is_only = setup.is_default_graph(draft, entered) and not draft.roles.calls_of(
        "Graph", "reset_default_graph"
    )
    return Sort.SESSION in draft.facts.sorts(entered) or is_only or is_current and not item.optional_vars


def _use_of_session(draft: Draft, node: ast.expr) -> None:
    roles, above = draft.roles, parent(node)
    call = parent(above) if isinstance(above, ast.Attribute | ast.keyword) and above else above
    word = above.attr if isinstance(above, ast.Attribute) else ""
    is_own_call = bool(setup.own_calls(draft, node))
    is_member = isinstance(node, ast.Attribute) and Sort.CONFIG in draft.facts.sorts(node.value)
    if isinstance(above, ast.withitem) or word in ("graph", "graph_def", "as_default"):
        return
    if isinstance(above, ast.Assign | ast.Expr | ast.Return) and not is_member:
        _check_graph_is_entered(draft, node)
        setup.keep_calls(draft, above)
    elif isinstance(above, ast.arguments) and not is_own_call:
        draft.removed.add(node)  # with its parameter
    elif isinstance(above, ast.Tuple) and not is_own_call and (rest := _other_assignments(above, node)):
        draft.removed.add(node)
        draft.edit(above, Replace(statement_of(above), rest))
    elif _is_handed_back(draft, node):
        draft.remove(node)
    elif word == "close" and call and isinstance(statement := parent(call), ast.Expr):
        draft.remove(statement)
    elif is_own_call or not (
        call in roles.runs
        or node in draft.facts.parameters
        or node in draft.removed
        or above in draft.removed
        or any(set(SESSIONS) & set(roles.names(outer)) for outer in ancestors(node))
    ):
        is_session = Sort.SESSION in draft.facts.sorts(node)
        reason = (
            "the Session itself is used here" if is_session else "a Session's settings are handed on here"
        )
        draft.refuse(Obstacle.SESSION_SETUP, node, reason)


def _is_handed_back(draft: Draft, node: ast.AST) -> bool:
    """`return sess, model`, where each caller unpacks the result."""
    values, function = parent(node), function_of(node)
    if not (isinstance(values, ast.Tuple) and isinstance(parent(values), ast.Return)) or draft.roles.called(
        node
    ):
        return False
    calls = draft.facts.calls_to(function)
    targets = (getattr(parent(call), "targets", [None])[0] for call in calls)
    is_only = sum(isinstance(inner, ast.Return) for inner in ast.walk(function or node)) == 1
    return is_only and all(len(getattr(target, "elts", ())) == len(values.elts) for target in targets)


def _other_assignments(values: ast.Tuple, session: ast.AST) -> str | None:
    """What is left of `sess, total = Session(), 0`."""
    targets = getattr(getattr(parent(values), "targets", [None])[0], "elts", [])
    if len(targets) != len(values.elts) or len(targets) < 2:
        return None
    pairs = [
        (hole(t), hole(value)) for t, value in zip(targets, values.elts, strict=True) if value is not session
    ]
    return " = ".join(", ".join(side) for side in zip(*pairs, strict=True))


def _check_graph_is_entered(draft: Draft, node: ast.expr) -> None:
    if (
        "InteractiveSession" in draft.roles.names(node)
        and isinstance(node, ast.Call)
        and given(node, 1, "graph")
    ):
        draft.refuse(Obstacle.SESSION_SETUP, node, "this Session makes its graph the default one")


def _remove_arguments(draft: Draft) -> None:
    for argument, parameters in draft.facts.parameters.items():
        gone = parameters & draft.removed
        if gone and (gone != parameters or setup.own_calls(draft, argument)):
            draft.refuse(Obstacle.FUNCTION_SIGNATURE, argument, "this is a Session for some callees only")
        elif gone:
            draft.remove(with_keyword(argument))


def _remove_empty_slots(draft: Draft) -> None:
    for node in draft.roles.nodes:
        if setup.empties_slot(draft, node) and not draft.is_gone(node):
            draft.remove(node)


def _use_of_graph(draft: Draft, node: ast.expr) -> None:
    above, is_default = parent(node), any(v.sort is Sort.GRAPH and not v.at for v in draft.facts.values[node])
    call = parent(above) if isinstance(above, ast.Attribute) else None
    word = draft.roles.method(call, Sort.GRAPH)
    if word == "finalize" and call and isinstance(statement := parent(call), ast.Expr):
        draft.remove(statement)
    elif is_default:
        draft.refuse(Obstacle.GRAPH_ONLY_CALL, node, "the graph itself is used here")
    elif word == "as_default" and call and isinstance(parent(call), ast.withitem):
        draft.edit(call, Replace(call, hole(node)))
    elif (
        isinstance(above, ast.Attribute)
        or isinstance(above, ast.Call | ast.keyword)
        and node not in draft.facts.parameters
    ):
        draft.refuse(Obstacle.GRAPH_ONLY_CALL, node, "the graph itself is used here")
