"""What names alone tell of a program's chances of being lifted, before anything is traced."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.callgraph.parts import Need
from tf1migrate.analysis.modes import lasting_call, program
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tracing import is_modelled
from tf1migrate.codemods.sessions.blocked import BlockedBeforeSession

OPENS_SESSION = re.compile(r"ession(?:(?<=Session)|(?<=\.managed_session))\s*\(")


def opens_session(module: Module) -> bool:
    return module.matches(OPENS_SESSION)


def is_worth_tracing(project: Project, entry: Module) -> bool:
    return opens_session(entry) or program(project, entry).has(Need.SESSION)


def check_reach(project: Project, entry: Module) -> None:
    """Refuse a large program that reaches graph code of which the interpreter has no model.

    Such a call blocks the lift if it runs, and keeps the lifted program in graph mode if it does not.
    For a small program a trace is quick, and names the cause that comes first.
    """
    if project.is_large(entry) and (call := lasting_call(project, entry, is_modelled)):
        symbol, place = call
        reason = f"the program can reach `tf.{symbol}`, which has no eager form that keeps its meaning"
        raise BlockedBeforeSession(place, reason)


def check_not_a_test(entry: Module) -> None:
    for node in entry.tree.body:
        bases = node.bases if isinstance(node, ast.ClassDef) else []
        if any((getattr(base, "attr", "") or getattr(base, "id", "")).endswith("TestCase") for base in bases):
            raise BlockedBeforeSession(
                entry.location(node), "a test runner calls these methods, in any order"
            )
