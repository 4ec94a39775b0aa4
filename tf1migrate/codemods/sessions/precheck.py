"""What names alone tell of a program's chances of being lifted, before anything is traced."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.callgraph.parts import Need
from tf1migrate.analysis.modes import graph_reason, lasting_calls, program
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import last_word
from tf1migrate.analysis.project import Project, of_own_text
from tf1migrate.analysis.tracing import is_modelled
from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal
from tf1migrate.core.findings import Location

_NAMED = 4
_SLIM_LOOPS = (("learning", "train"), ("evaluation", "evaluate_once"), ("evaluation", "evaluation_loop"))


@of_own_text
def _openings(_: object, module: Module) -> list[ast.Call]:
    if not any(word in module.text for word in ("ession", "learning", "evaluation")) or not module.parses:
        return []
    return [node for node in module.nodes_of(ast.Call) if _opens_session(node.func)]


def _opens_session(function: ast.expr) -> bool:
    name, owner = (
        last_word(function),
        last_word(function.value) if isinstance(function, ast.Attribute) else "",
    )
    return name.endswith("Session") or name == "managed_session" or (owner, name) in _SLIM_LOOPS


def session_in(project: Project, module: Module) -> Location | None:
    """Where a module first opens a Session."""
    return min((module.location(call) for call in _openings(project, module)), default=None)


def is_worth_tracing(project: Project, entry: Module) -> bool:
    return bool(session_in(project, entry)) or program(project, entry).has(Need.SESSION)


def check_names(project: Project, entry: Module) -> Iterator[Refusal]:
    """A graph call with no model blocks the lift if it runs, and keeps graph mode on if it does not."""
    for node in entry.tree.body:
        if isinstance(node, ast.ClassDef) and any(last_word(b).endswith("TestCase") for b in node.bases):
            yield Obstacle.TEST_CASE.at(
                entry.location(node), "a test runner calls these methods, in any order"
            )
            return
    if calls := list(lasting_calls(project, entry, is_modelled)):
        (first, place), symbols = calls[0], dict.fromkeys(symbol for symbol, _ in calls)
        reason = f"the program can reach `tf.{first}`, which has no eager form that keeps its meaning"
        yield Obstacle.GRAPH_ONLY_CALL.at(place, reason + _also(list(symbols)[1:]))


def _also(symbols: list[str]) -> str:
    """A library may reach hundreds, each of which has a finding of its own where it is called."""
    named = ", ".join(f"`tf.{symbol}`" for symbol in symbols[:_NAMED])
    more = f" and {len(symbols) - _NAMED} more" if len(symbols) > _NAMED else ""
    return f" (also {named}{more})" if symbols else ""


def check_no_session(project: Project, entry: Module) -> Iterator[Refusal]:
    """For a program whose trace opened none. One that it can reach still keeps it in graph mode."""
    found = program(project, entry)
    place = found.place(Need.SESSION)
    if place and graph_reason(project, entry) and not found.has(Need.ESTIMATOR):
        reason = "the program can reach this Session, but no call that opens it can be followed"
        yield Obstacle.UNFOLLOWED_CODE.at(place, reason)
