"""Trace every program that reaches some places in the code, down every branch that leads to them."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator

from tf1migrate.analysis.graph.program import run_program
from tf1migrate.analysis.graph.trace import Sighting, Trace
from tf1migrate.analysis.graph.values import (
    Frame,
    Function,
    Step,
    Value,
)
from tf1migrate.analysis.modes import is_entry_point
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.reach import is_main_block
from tf1migrate.analysis.scopes import ancestors, function_of, parent
from tf1migrate.codemods.streams.follower import Follower

_CALLER_DEPTH = 5  # callers further out than this are replaced by a call with unknown arguments
# Programs that share a pipeline tend to share the code that made one too large, and every trace is kept.
LATER_EFFORT = 30_000
LARGE_EFFORT = 20_000  # a large program that needs more is deep in a model library

TOO_LARGE = "is in a program too large to follow to its end"

Place = tuple[Module, ast.AST]
MayChange = Callable[[Module, ast.FunctionDef], bool]


class Survey:
    def __init__(self, project: Project, places: list[Place], may_change: MayChange | None = None) -> None:
        """The callers of a function are followed if it holds a place, or if `may_change` allows."""
        self.project = project
        self.traces: list[Trace] = []
        self._reaching: dict[ast.AST, list[Trace]] = defaultdict(list)
        self._frames: dict[ast.AST, list[Frame]] = defaultdict(list)
        self._callees: dict[ast.AST, list[Frame]] = defaultdict(list)
        self._functions: dict[ast.AST, Module] = {}  # that hold a place, or lead to one
        self._named: set[ast.AST] = set()  # those of them that another leads to
        self._modules: dict[Module, None] = {}
        self._forced: set[ast.AST] = set()
        self._homes = {function_of(node) for _, node in places}
        self._holders = {module for module, _ in places}
        self._widen(places, may_change)
        self._trace()

    def reaching(self, node: ast.AST) -> list[Trace]:
        """The traces that evaluate an expression or run a statement."""
        return self._reaching.get(node, [])

    def sightings(self, expression: ast.AST) -> list[Sighting]:
        return [found for trace in self.reaching(expression) for found in trace.sightings.get(expression, ())]

    def values(self, expression: ast.AST) -> list[Value]:
        return [sighting.value for sighting in self.sightings(expression)]

    def steps(self, statement: ast.stmt) -> list[Step]:
        return [step for trace in self.reaching(statement) for step in trace.steps.get(statement, ())]

    def frames(self, function: ast.AST) -> list[Frame]:
        return self._frames.get(function, [])

    def callees(self, call: ast.AST) -> list[Frame]:
        return self._callees.get(call, [])

    def may_have_missed(self, module: Module) -> bool:
        """Whether a program that can use a module was cut off, so that uses of it may be in no trace."""
        cut_off = [trace.entry for trace in self.traces if not trace.complete]
        return module in self.project.closure(cut_off, self.project.imports)

    def _widen(self, places: list[Place], may_change: MayChange | None) -> None:
        for _ in range(_CALLER_DEPTH):
            further: list[Place] = []
            for module, node in places:
                self._modules[module] = None
                for above in ancestors(node) if module.index else ():
                    if isinstance(above, ast.IfExp) or isinstance(above, ast.If) and not is_main_block(above):
                        self._forced.add(above)
                    if isinstance(above, ast.FunctionDef) and above not in self._functions:
                        self._functions[above] = module
                        self._forced.update(n for n in ast.walk(above) if isinstance(n, ast.If | ast.IfExp))
                        is_followed = above in self._homes or not may_change or may_change(module, above)
                        further += (found := references(self.project, module, above) if is_followed else [])
                        self._named.update([above] if found else [])
            places = further

    def _trace(self) -> None:
        imported = {other for module in self._modules for other in self.project.imports(module)}
        for module in sorted(self._modules, key=lambda module: module.path):
            if module not in imported or is_entry_point(self.project, module):
                self._run(module, self._functions.keys() - self._named)
        for module in reversed(self._modules):  # callers first
            missed = {f for f, home in self._functions.items() if home is module and f not in self._frames}
            if missed or module.tree not in self._frames:
                self._run(module, missed)

    def _is_in_vain(self, entry: Module) -> bool:
        """Whether a large program can reach only places that must stay as they are, whatever it shows."""
        if all(trace.complete for trace in self.traces) or not self.project.is_large(entry):
            return False
        loaded = self.project.closure([entry], self.project.imports)
        return all(map(self.may_have_missed, self._holders.intersection(loaded)))

    def _run(self, entry: Module, probed: set[ast.AST]) -> None:
        def wanted(function: Function, _: Value | None) -> bool:
            return function.node in probed and function.node not in self._frames

        if self._is_in_vain(entry):
            return
        follower = Follower(self.project, entry, frozenset(self._forced), self._functions, self._homes)
        if not all(trace.complete for trace in self.traces):
            follower.effort = LATER_EFFORT
        if self.project.is_large(entry):
            follower.effort = LARGE_EFFORT
        trace = run_program(follower, wanted)
        self.traces.append(trace)
        for node in (*trace.sightings, *trace.steps):
            self._reaching[node].append(trace)
        for frame in trace.frames:
            self._frames[frame.node].append(frame)
            if frame.call:
                self._callees[frame.call].append(frame)


def references(project: Project, module: Module, function: ast.FunctionDef) -> list[Place]:
    """Every name and attribute that may stand for a function; for `__init__`, for its class."""
    return project.fact((references, function), lambda: list(_references(project, module, function)))


def _references(project: Project, module: Module, function: ast.FunctionDef) -> Iterator[Place]:
    home = module.index.scope_of(function)
    name, is_method = function.name, isinstance(home.node, ast.ClassDef)
    if isinstance(home.node, ast.ClassDef) and name in ("__init__", "__call__"):
        name, is_method, home = home.node.name, False, module.index.scope_of(home.node)
    yield from ((module, n) for n, scope in module.index.reads.get(name, ()) if scope.owner(name) is home)
    if not is_method and function_of(function) and home.outer:
        return
    users = project.closure([module], project.importers)
    # An object can be handed to a module that never imports its class.
    for other in project.closure(users, project.imports) if is_method else users:
        if name not in other.text or not other.parses:
            continue
        for attribute in other.index.attributes.get(name, ()):
            is_ours = names_of(project, other).resolve(attribute) is None
            if (
                is_ours
                and isinstance(attribute.ctx, ast.Load)
                and (is_method or _in_module(other, attribute))
            ):
                yield other, attribute
        if not is_method and other is not module:
            yield from ((other, node) for node in _imported_reads(other, name))


def _in_module(module: Module, attribute: ast.Attribute) -> bool:
    """Whether what stands before the dot may be a module."""
    root = attribute.value
    while isinstance(root, ast.Attribute):
        root = root.value
    if not isinstance(root, ast.Name):
        return False
    owner = module.index.scope_of(root).owner(root.id)
    is_imported = owner is None or root.id in module.index.aliases
    is_given = owner is not None and isinstance(owner.bindings[root.id][0], ast.arg) and root.id != "self"
    return is_imported or is_given and isinstance(parent(attribute), ast.Call)


def _imported_reads(module: Module, name: str) -> Iterator[ast.Name]:
    for statement in module.index.imports:
        for alias in statement.names if isinstance(statement, ast.ImportFrom) else ():
            if alias.name in (name, "*"):
                local = alias.asname or name
                owner = module.index.scope_of(statement).owner(local)
                yield from (
                    n for n, scope in module.index.reads.get(local, ()) if scope.owner(local) is owner
                )


def stack(step: Step) -> Iterator[Step]:
    """A step, then the steps that wait for it."""
    found: Step | None = step
    while found:
        yield found
        found = found.frame.caller
