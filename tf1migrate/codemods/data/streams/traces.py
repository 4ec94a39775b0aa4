"""Trace every program that reaches some places in the code, down every branch that leads to them."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from tf1migrate.analysis.callgraph.callers import CallPaths, MayChange, Place
from tf1migrate.analysis.interpreter.trace import Evaluation, Trace
from tf1migrate.analysis.interpreter.values import (
    Frame,
    Function,
    Step,
    Value,
)
from tf1migrate.analysis.modes import is_entry_point
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tracing import run_program
from tf1migrate.codemods.data.streams.follower import Follower

TOO_LARGE = "is in a program too large to follow to its end"


class Traces:
    def __init__(
        self,
        project: Project,
        places: list[Place],
        may_change: MayChange | None = None,
        rules_out: Callable[[Trace], Iterable[ast.AST]] = lambda trace: (),
        in_full: Collection[ast.AST] = (),
    ) -> None:
        """`rules_out` gives the calls that a trace shows to be beyond any change.

        Nothing is skipped in the calls of `in_full`, however long a trace is.
        """
        self._in_full = in_full
        self.project = project
        self.all: list[Trace] = []
        self._reaching: dict[ast.AST, list[Trace]] = defaultdict(list)
        self._frames: dict[ast.AST, list[Frame]] = defaultdict(list)
        self._callees: dict[ast.AST, list[Frame]] = defaultdict(list)
        self._places, self._may_change, self._rules_out = places, may_change, rules_out
        self._ruled_out: set[ast.AST] = set()
        self._cut_off: set[Module] = set()  # the modules that incomplete programs load
        self._holders = frozenset(module for module, _ in places)
        self._ways: dict[frozenset[Module], CallPaths] = {}
        self._trace()

    def reaching(self, node: ast.AST) -> list[Trace]:
        """The traces that evaluate an expression or run a statement."""
        return self._reaching.get(node, [])

    def evaluations(self, expression: ast.AST) -> list[Evaluation]:
        return [
            found for trace in self.reaching(expression) for found in trace.evaluations.get(expression, ())
        ]

    def values(self, expression: ast.AST) -> list[Value]:
        return [evaluation.value for evaluation in self.evaluations(expression)]

    def steps(self, statement: ast.stmt) -> list[Step]:
        return [step for trace in self.reaching(statement) for step in trace.steps.get(statement, ())]

    def frames(self, function: ast.AST) -> list[Frame]:
        return self._frames.get(function, [])

    def callees(self, call: ast.AST) -> list[Frame]:
        return self._callees.get(call, [])

    def may_have_missed(self, module: Module) -> bool:
        """Whether a program that can use a module was cut off, so that uses of it may be in no trace."""
        return module in self._cut_off

    def _trace(self) -> None:
        project, way = self.project, self._way_to(self._holders)
        # A common method name leads on to programs that load none of the places.
        loaded_with = set(project.closure(project.closure(self._holders, project.importers), project.imports))
        modules = [module for module in way.modules if module in loaded_with]
        imported = {other for module in modules for other in project.imports(module)}
        for module in sorted(modules, key=lambda module: module.path):
            if module not in imported or is_entry_point(project, module):
                self._run(module, way.functions.keys() - way.named)
        for module in reversed(modules):  # callers first
            missed = {f for f, home in way.functions.items() if home is module and f not in self._frames}
            if missed or module.tree not in self._frames:
                self._run(module, missed)

    def _way_to(self, holders: frozenset[Module]) -> CallPaths:
        if holders not in self._ways:
            places = [place for place in self._places if place[0] in holders]
            self._ways[holders] = CallPaths(self.project, places, self._may_change)
        return self._ways[holders]

    def _is_in_vain(self, holders: frozenset[Module]) -> bool:
        """Whether a program can reach only places that must stay as they are, whatever it shows."""
        calls = (parent(node) for module, node in self._places if module in (holders or self._holders))
        if self._ruled_out.issuperset(calls):
            return True
        return (holders or self._holders) <= self._cut_off

    def _run(self, entry: Module, probed: set[ast.AST]) -> None:
        def wanted(function: Function, _: Value | None) -> bool:
            return function.node in probed and function.node not in self._frames

        loaded = self.project.closure([entry], self.project.imports)
        holders = self._holders.intersection(loaded)
        if self._is_in_vain(holders):
            return
        way = self._way_to(holders or self._holders)
        follower = Follower(self.project, entry, frozenset(way.branches), way.functions, way.homes)
        follower.in_full = self._in_full
        trace = run_program(follower, wanted)
        self.all.append(trace)
        if not trace.complete:
            self._cut_off.update(loaded)
        self._ruled_out.update(self._rules_out(trace))
        for node in (*trace.evaluations, *trace.steps):
            self._reaching[node].append(trace)
        for frame in trace.frames:
            self._frames[frame.node].append(frame)
            if frame.call:
                self._callees[frame.call].append(frame)


def stack(step: Step) -> Iterator[Step]:
    """A step, then the steps that wait for it."""
    found: Step | None = step
    while found:
        yield found
        found = found.frame.caller
