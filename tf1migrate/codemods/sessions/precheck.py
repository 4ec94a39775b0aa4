"""What names alone tell of a program's chances of being lifted, before anything is traced."""

from __future__ import annotations

import ast

from tf1migrate.analysis.callgraph.parts import Need
from tf1migrate.analysis.modes import lasting_call, program
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project, of_own_text
from tf1migrate.analysis.tracing import is_modelled
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.core.findings import Location


@of_own_text
def _openings(_: object, module: Module) -> list[ast.Call]:
    if "ession" not in module.text or not module.parses:
        return []
    calls = (node for node in module.nodes if isinstance(node, ast.Call))
    names = ((call, getattr(call.func, "attr", "") or getattr(call.func, "id", "")) for call in calls)
    return [call for call, name in names if name.endswith("Session") or name == "managed_session"]


def session_in(project: Project, module: Module) -> Location | None:
    """Where a module first opens a Session."""
    return min((module.location(call) for call in _openings(project, module)), default=None)


def is_worth_tracing(project: Project, entry: Module) -> bool:
    return bool(session_in(project, entry)) or program(project, entry).has(Need.SESSION)


def check_reach(project: Project, entry: Module) -> None:
    """Refuse a program whose Session is in a library, if it reaches graph code that has no model.

    Such a call blocks the lift if it runs, and keeps the lifted program in graph mode if it does not.
    A trace of such a program would be mostly of the library.
    """
    if not session_in(project, entry) and (call := lasting_call(project, entry, is_modelled)):
        symbol, place = call
        reason = f"the program can reach `tf.{symbol}`, which has no eager form that keeps its meaning"
        raise Obstacle.GRAPH_ONLY_CALL.at(place, reason)


def check_not_a_test(entry: Module) -> None:
    for node in entry.tree.body:
        bases = node.bases if isinstance(node, ast.ClassDef) else []
        if any((getattr(base, "attr", "") or getattr(base, "id", "")).endswith("TestCase") for base in bases):
            raise Obstacle.TEST_CASE.at(
                entry.location(node), "a test runner calls these methods, in any order"
            )
