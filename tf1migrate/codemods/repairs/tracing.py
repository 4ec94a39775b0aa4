"""Interpret as little of a project as shows what reaches some calls."""

from __future__ import annotations

import ast
from collections.abc import Container

from tf1migrate.analysis.callgraph.callers import CallPaths, Place
from tf1migrate.analysis.interpreter.pruning import PruningInterpreter
from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import Function, Value
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import last_word
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import ancestors, function_of
from tf1migrate.analysis.tracing import run_program


class OutOfReach(Exception):
    """A limit hides some callers, which may disagree with the others. The argument says which limit."""


def trace_alone(project: Project, module: Module, calls: list[ast.Call]) -> Trace:
    """The functions that hold the calls, given unknown arguments; or the script, if it makes one itself."""
    is_script = any(function_of(call) is None for call in calls)
    holders = {above for call in calls for above in ancestors(call)}
    return _Tracer(project, module, paths_to(project, module, calls), calls).run(holders, is_script)


def trace_callers(project: Project, module: Module, calls: list[ast.Call]) -> list[Trace]:
    """Each module that leads to the calls, all within one budget of steps. Raises `OutOfReach`."""
    paths, traces, spent = paths_to(project, module, calls), [], 0
    for entry in (other for other in (module, *project.importers(module)) if other in paths.modules):
        tracer = _Tracer(project, entry, paths, calls)
        tracer.effort -= spent
        traces.append(tracer.run(paths.functions, as_script=True))
        spent += tracer.time
        check_followed(traces[-1], paths)
    return traces


def paths_to(project: Project, module: Module, calls: list[ast.Call]) -> CallPaths:
    """Through the module itself and its importers, which are what is traced."""
    traced = {module, *project.importers(module)}
    places: list[Place] = [(module, call) for call in calls]
    return project.fact((paths_to, *calls), lambda: CallPaths(project, places, lambda m, _: m in traced))


def check_followed(trace: Trace, paths: CallPaths) -> None:
    """Raises `OutOfReach` if a limit hid some of the ways to the calls."""
    if not trace.complete:
        raise OutOfReach("the programs that may reach it are too large to follow to their end")
    if trace.too_deep:
        raise OutOfReach("a program that may reach it nests its calls too deeply to follow")
    if not trace.recursive.isdisjoint(paths.functions):
        raise OutOfReach("a recursive function leads to it")


class _Tracer(PruningInterpreter):
    def __init__(self, project: Project, entry: Module, paths: CallPaths, calls: list[ast.Call]) -> None:
        super().__init__(project, entry, frozenset())
        self._paths = paths
        self._is_about_input = any(last_word(call.func) != "assign" for call in calls)

    def must_follow(self, function: Function) -> bool:
        """An assign is only reported, so no caller can contradict another, and some may be left out."""
        return self._is_about_input and function.node in self._paths.functions

    def run(self, probed: Container[ast.AST], as_script: bool) -> Trace:
        def is_wanted(function: Function, _: Value | None) -> bool:
            return function.outer.module is self.trace.entry and function.node in probed

        self.as_script = as_script
        return run_program(self, is_wanted)
